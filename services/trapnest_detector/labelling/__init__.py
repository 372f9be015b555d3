"""Active learning: keeps the frames that would teach a model the most, until a person has labelled them.

selection     the rules for which looks are worth labelling
collector     applies them as the detector works
label_queue   where the frames wait
exchange      how they go to a labelling tool and come back
"""
