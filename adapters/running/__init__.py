"""What every long command needs: workers, a clean stop, and outputs that are whole or absent."""
