"""The paper's seq2seq and biLSTM networks, and the frequency tables."""
