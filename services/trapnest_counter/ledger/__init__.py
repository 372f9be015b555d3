"""The ledger, which accounts for every egg from laying to collection. docs/reference/ledger.md explains the method.

Evidence flows through the modules in this order. The first half cuts looks and reads into stays:

    segments, bands         compress a nest's looks and its band reads
    blocks                  finds when the nest had a bird in it
    stays, views            find who was in the nest, and what lay in it between birds
    lapses, history         put both together, allowing for a detector that loses a sitter
    evidence, sensor_log    interpret and keep the readings of scales, switches and beams
    sensor_evidence         adds the stays and the likelihoods that those give

The second half decides which stay each egg belongs to:

    steps, rounds           all that may have changed the count from one view to the next, such as a collection
    entry, nest_ledger      one line for each stay, and one nest's lines and steps
    egg_count_hmm           what a nest's counts say of each step: a hidden Markov model
    attribution             credits the eggs of each step to its entries
    habits, rhythm, flock   what a bird's own record says of each entry: a renewal process
    belief_propagation      passes odds between nests and birds until they agree
    learning                fits the flock's habits to its visits, by expectation-maximisation
    corrections             takes a person's word as certain evidence
    verdict, explanation    turn an entry into a visit's fields, and into its reasons
    revisions               publishes what has changed
    state, barn_ledger      all that is remembered, and the interface that the counter calls
"""
