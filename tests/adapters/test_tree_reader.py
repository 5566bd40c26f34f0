import gzip
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolstm_adapters.readers.trees import read_trees
from evolstm_adapters.writers.newick import newick_text
from tree_sim.errors import InputError
from tree_sim.tree import Tree

NEXUS = """#nexus
[written by [some] program; really]
BEGIN TAXA; TAXLABELS Pan 'Homo sapiens' Mus; END;
Begin trees;
  Translate
    1 'Homo sapiens',
    2 Pan,
    3 Mus;
  tree one [&lnP=-1.5] = [&R] ((1:0.1,2:[&rate=1]0.2):0.3,3:0.4);
  TREE * two=(3:0.5,(2:0.1,1:0.1)0.99:0.1);
End;
"""


@st.composite
def trees(draw):
    parents, path = [-1], [0]
    for node in range(1, draw(st.integers(2, 12))):
        del path[draw(st.integers(1, len(path))) :]
        parents.append(path[-1])
        path.append(node)
    names = [draw(st.text("ab '\"();:,[]#é", max_size=4)) + f"n{n}" for n in range(len(parents))]
    lengths = [0.0, *(draw(st.floats(0, 1e6)) for _ in parents[1:])]
    return Tree(tuple(names), tuple(parents), tuple(lengths))


@given(trees())
def test_a_written_tree_reads_back(tree):
    assert read_trees(newick_text(tree)) == [tree]


@given(st.lists(st.sampled_from(["", " ", "\r\n", "\t", "[c]", "[&a={1,2}:(;]"]), min_size=17))
def test_white_space_and_comments_change_nothing(fillers):
    tokens = ["(", "(", "a", ":", "1", ",", "b", ":", "2", ")", "x", ":", "3", ")", "y", ";"]
    text = "".join(token + filler for token, filler in zip(tokens, fillers, strict=False))
    assert read_trees(text) == read_trees("".join(tokens))


@settings(max_examples=500)
@given(
    st.sampled_from(["(", "#NEXUS begin trees; tree t = "]), st.text("(),:;ab1.'[] =", max_size=16)
)
def test_any_text_gives_trees_or_a_message(start, text):
    with suppress(InputError):
        assert all(tree.tips for tree in read_trees(f"{start}{text};"))


@settings(max_examples=2000)
@given(
    st.lists(st.sampled_from([*"(((),,:a_7", "b:1", "c:2e-1,", ":.5)", "d:3)", ":-1"]), max_size=12)
)
def test_plain_text_reads_as_it_does_token_by_token(parts):
    def outcome(text):
        with suppress(InputError):
            return read_trees(text)

    for text in ("(" + "".join(parts), f"(x:1,({''.join(parts)}:2)"):
        assert outcome(f"{text};") == outcome(f"{text} ;")  # the space makes it not plain


@pytest.mark.parametrize(
    ("given_text", "read_as"),
    [
        ("((A:1,B:1):1,C:2);", "((A:1,B:1)anc1:1,C:2)root;"),
        ("(((A:1)B:1)C:1)D;", "(((A:1)B:1)C:1)D;"),
        ("(A:1,B:1):3;", "((A:1,B:1)anc1:3)root;"),
        ("(A:1,B:1):0.0;", "(A:1,B:1)root;"),
        ("(A:1,B:1)", "(A:1,B:1)root;"),
        ("A:1;", "(A:1)root;"),
        ("(Homo sapiens:1, O'Brien :1);", "('Homo sapiens':1,'O''Brien':1)root;"),
        ("(A:1e-06,B:2.5E-3,C:0E0);", "(A:1e-06,B:0.0025,C:0)root;"),
        ("((A:1,B:1)95/100:1,(C:1,D:1)95/100:1[87]);", "((A:1,B:1)anc1:1,(C:1,D:1)anc2:1)root;"),
        ("((1:1,2:1)0.9:1,3:1)'[q1=0.5]';", "((1:1,2:1)anc1:1,3:1)root;"),
        ("('a; (b)':1,B[&hpd={0.1,0.2}]:1);", "('a; (b)':1,B:1)root;"),
        ("((root:1,anc1:1)x:1,(a:1)x:1);", "((root:1,anc1:1)x:1,(a:1)anc3:1)anc2;"),
        ("(A:1[&&NHX:S=a],B:1)[&&NHX:D=N];", "(A:1,B:1)root;"),
        ("[&R] [&W 1/2] (A[&length=1,rate=2,my_model=x]:1,B:1)[0.5];", "(A:1,B:1)root;"),
        ("[ lh=-80.2 ](A:1[&B IgrBrlens 0.7],[3](B:1)x:1)[% ];", "(A:1,(B:1)x:1)root;"),
        ("(HG1#1:1,HG1#2:1,x#R1:1,'no #1':1);", "('HG1#1':1,'HG1#2':1,'x#R1':1,'no #1':1)root;"),
        ("('Mus \r\n  musculus':1,\"Pan\npan\":1);", "('Mus musculus':1,'Pan pan':1)root;"),
        ("((A:1,B:1):-2.2e-16,C:-0.0):-1e-17;", "((A:1,B:1)anc1:0,C:0)root;"),
        ("(A:9000000,B:-2e-9);", "(A:9000000,B:0)root;"),
    ],
)
def test_trees_as_programs_write_them(given_text, read_as):
    (tree,) = read_trees(given_text)
    assert re.sub(r"\.0(?=[,)])", "", newick_text(tree)) == read_as


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A,(B,C):0.5);", "column 2: the branch above 'A' has no length"),
        ("((A:1,B:1),C:1);", "clade that starts with 'A' has no length"),
        ("(A:0.1x,B:0.1);", "'0.1x'"),
        ("(A:nan,B:0.1);", "'nan'"),
        ("(A:1_0,B:0.1);", "'1_0'"),
        ("(A:1e999,B:0.1);", "finite"),
        ("(A:0,1,B:0,2);", "has no length"),
        ("(A:1,\nB:-0.1);", "line 2, column 1: the branch above 'B' has length -0.1"),
        ("(A:1,A:1);", "a second tip is named 'A'"),
        ("(A:1,:1);", "a tip has no name"),
        ("((A:1,B:1):1;", "before each ( is closed"),
        ("(A:1,B:1));", "expected ';'"),
        ("(A:1,B:1)\n(A:1,B:1);", "line 2, column 1: expected ';'"),
        ("(A:1,B\nC:1);", "found 'C'"),
        ("('A:1,B:1);", "quote is never closed"),
        ("(A:1[,B:1);", "comment is never closed"),
        ("(A:1,B:1); and more;", "not a Newick"),
        (NEXUS.replace("3:0.4", "4:0.4"), "tip 4 is not in the Translate table"),
        (NEXUS.replace("2 Pan,", "2 Pan"), "Translate entry"),
        ("#NEXUS begin data; end;", "holds no tree"),
        ("#NEXUS begin trees; tree (A:1,B:1); tree t = (A:1,B:1);", "needs a name and ="),
        (
            "#NEXUS begin data; dimensions ntax=1; matrix\nA AC\nGT; begin trees; tree t=1:1;",
            "tip 1",
        ),
        ("(A:1,B:-1e-6);", "--negative-as-zero"),
        ("((A:1,(B:1)#H1:1):1,(#H1:1,C:1):1);", "column 12: #H1 marks a hybrid node"),
        ("((#H2:1::0.3,A:1):1,(B:1)x#H2:1::0.7);", "#H2 marks a hybrid node"),
        ("My tree\n(A:1,B:1);", "line 1, column 1: not a Newick"),
    ],
)
def test_bad_trees_are_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_trees(text)


def test_lengths_may_be_left_out_when_asked():
    assert read_trees("(A,(B,C):0.5);", require_lengths=False)[0].lengths == (0, 0, 0.5, 0, 0)


def test_nexus_tips_get_their_names():
    first, second = read_trees(NEXUS)
    assert [first] == read_trees("(('Homo sapiens':0.1,Pan:0.2):0.3,Mus:0.4);")
    assert second.names == ("root", "Mus", "anc1", "Pan", "Homo sapiens")
    untranslated = read_trees(re.sub(r"Translate.*?;", "", NEXUS, flags=re.S))[0]
    assert untranslated.names[2:] == ("Pan", "Homo sapiens", "Mus")


@pytest.mark.parametrize("text", [NEXUS, "(a:1,\nb:2);\n\n(a:3,b:4);\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: gzip.compress(f"\n\n{text}\n \n".encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, text, save):
    (tmp_path / "trees").write_bytes(save(text))
    assert read_trees(tmp_path / "trees") == read_trees(text)
    assert len(read_trees(text)) == 2


@pytest.mark.parametrize(
    "text",
    [
        "# apes\n(a:1,b:2);\n\n*a /data/a.fa\n# next\nb b.fa\n",
        "(a:1,b:2);\na\t/my data/a (1).fa\nb https://example.org/b.fa.gz\nspare s.fa \n",
        "a a.fa\n(a:1,b:2);\nb b.fa",
        "ALPHABET: A C G T\nSUBST_MOD: REV\nRATE_MAT:\n -1 1\nTREE: (a:1,b:2);\nSELECTION_PAR: 0\n",
        "  2  1\n\n(a: 1, b: 2);  /* best */\n\n// end of file\nIt's (a:5,b:5); in the paper.\n",
        "1\n(a:1,b:2);\n",
    ],
    ids=["cactus", "cactus-spare", "cactus-tree-later", "phast", "paml", "phylip"],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_other_programs_files_give_their_tree(tmp_path, text, line_end):
    (tmp_path / "file").write_text(text, newline=line_end)
    assert read_trees(tmp_path / "file") == read_trees("(a:1,b:2);")


def test_what_is_left_unread_is_stated(caplog):
    assert len(read_trees("2 2\n(a:1,b:2); // one\n(a:3,b:4);")) == 2
    assert not caplog.messages
    assert len(read_trees("2 1\n(a:1,b:2);\n(a:3,b:4);")) == 1
    assert "the rest is not read" in caplog.text
    read_trees("SUBST_MOD: HKY85\nTREE: (a:1,b:2);")
    assert "--model decides" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[70](a:1,b:2);\n[30](a:1,b:2);", "line 1, column 1: [70] is a span"),
        ("(a:1,b:2);\n[&R] [2.500] (a:1,b:2);", "line 2, column 6: [2.500] is a span"),
        ("[300, 0.5] (a:1,b:2);", "[300, 0.5] is a span"),
        ("ms 2 1 -T -r 1 9\n4 5 6\n\n//\n[9](a:1,b:2);", "line 5, column 1: [9] is a span"),
        (
            "#NEXUS begin trees; tree t0^4.5 = (a:1,b:2); tree t4.5^9 = [&R] (a:1,b:2); end;",
            "t4.5^9 is a span",
        ),
        ("(a:1[&model=HKY{2}+F{.1/.2/.3/.4}],b:2);", "column 5: [&model=HKY{2}"),
        ("(a:1,b:2)[&x={1,2}, Freqs=.1/.2/.3/.4];", "clade-models"),
        ("#NEXUS begin trees; tree t = (a[&model=JC]:1,b:2);", "[&model=JC] gives a branch"),
        ("(a #1:1,b:2);", "#1 gives a branch its own model"),
        ("(a:1,b:2) $1;", "$1 gives a branch"),
        ("(a:1 # fast,b:2#slow);", "# fast gives a branch"),
    ],
)
def test_marks_that_would_change_a_simulation_are_refused_only_there(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_trees(text)
    assert set(read_trees(text, require_lengths=False)) == set(read_trees("(a:1,b:2);"))


def test_a_lone_tree_from_tskit_is_read():
    assert read_trees("#NEXUS begin trees; tree t0^9 = (a:1,b:2);") == read_trees("(a:1,b:2);")


def test_negative_lengths_are_0_when_asked_or_of_no_use():
    text, zeroed = "((a:1,b:-0.5):-0.01,c:2):-3;", read_trees("((a:1,b:0):0,c:2);")
    assert read_trees(text, negative_as_zero=True) == zeroed
    assert read_trees(text, require_lengths=False) == zeroed
    assert read_trees("((a:1,b:NaN):1e999,c:2):NA;", require_lengths=False) == zeroed


@pytest.mark.parametrize(
    "before",
    [
        "begin data; dimensions ntax=2 nchar=4; matrix\nb AC\n'a' A{CG}\n\nb GT\na GT\n; end;"
        "begin trees;",
        "begin taxa; title Mine; taxlabels b a; end; begin taxa; title Other; taxlabels x y; end;"
        "begin trees; link Taxa = mine;",
        "begin taxa; taxlabels x a; end; begin trees; translate 1 b;",
        "begin figtree; end;\n#NEXUS\nbegin trees; translate 1 b, 2 a,;",
    ],
    ids=["matrix", "linked-taxa", "partial-table", "joined-files"],
)
def test_nexus_numbers_stand_for_the_right_taxa(before):
    assert read_trees(f"#NEXUS {before} tree t = (2:1,1:2); end;") == read_trees("(a:1,b:2);")
