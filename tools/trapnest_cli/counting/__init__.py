"""The work of `trapnest count`: from photos of trees to counts of fruit and an estimate of the yield."""
