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


def test_a_cactus_seqfile_gives_its_tree(tmp_path):
    (tmp_path / "seqfile").write_text("# apes\n(a:1,b:2);\n\n*a /data/a.fa\n# next\nb b.fa\n")
    assert read_trees(tmp_path / "seqfile") == read_trees("(a:1,b:2);")
