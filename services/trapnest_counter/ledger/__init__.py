"""The ledger: accounts for every egg from laying to collection. docs/reference/ledger.md explains the method.

Evidence flows one way through the modules, and each knows only those before it:

    spells, bands   compress a nest's looks and reads
    blocks          when it had a bird in it
    stays, views    who was in the nest, and what lay in it between birds
    story           both, once the detector's lapses are allowed for
    steps           from one view to the next: all that may have changed the count
    straw           the odds that the nest's counts give each stay
    senses          what other sensors have made known; `evidence` lists their kinds
    felt            the stays and the odds that those add
    habits, rhythm  the odds that a bird's own record gives it
    verdict         both together, as a visit with its reasons
    nest, weighing  one nest's pages of the ledger, and the eggs that follow from them
    learning        turns weighed visits into habits
    book            passes those odds back and forth, and publishes what changed
"""
