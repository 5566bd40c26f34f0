# Source this file. It fetches the public training data once, and names its parts.
# On a system without apt, unpack Debian's maffilter-examples package into $DATA yourself.
DATA=${DATA:-build/data}
examples=$DATA/usr/share/doc/maffilter/examples
if [ ! -d "$examples" ]; then
    mkdir -p "$DATA"
    (cd "$DATA" && apt-get download maffilter-examples && dpkg -x maffilter-examples_*.deb .)
fi

primate_maf=$examples/Gorilla/Compara.epo_5_catarrhini_hsap-projected.chr22.subset.nogap.cleaned_aln.maf.gz
primates=(
    "$primate_maf" --tree '(((Hsap,Ptro),Ggor),Ppyg);'
)
primate_note='Ensembl Compara EPO alignment of human chromosome 22, as filtered for the MafFilter examples (Dutheil et al.)'

# One strain of each species, so that variants shared by strains are not counted twice.
zymoseptoria=(
    "$examples/Ztritici/tba_refIPO323.maf.gz"
    --tree '(Spasserinii_P63,((Zardabiliae_111,Zardabiliae_112,Zardabiliae_3131,Zardabiliae_332),
        ((Zpseudotritici_221,Zpseudotritici_3111,Zpseudotritici_431,Zpseudotritici_53,Zpseudotritici_591),
        (Ztritici_A26b,Ztritici_A48b,Ztritici_IPO323))));'
    --branch Ztritici_IPO323 --branch Zpseudotritici_53 --branch Zardabiliae_332
    --exclude "$examples/Ztritici/Mgraminicolav2.FrozenGeneCatalog20080910.gff.gz"
)
zymoseptoria_note='TBA alignment of 13 Zymoseptoria genomes from the MafFilter examples (Dutheil, Stukenbrock et al.), without the JGI coding sequences'
