"""Draws synthetic scenes, which show a model far more beddings, clutches and birds than anyone could label.

`generator` composes a scene of nests, and `flocks` one of wild birds. The other modules each draw one kind of thing.

The technique is domain randomisation: the scenes need not look real, only vary more than real ones do. So the bounds
of a random draw, which stand where the draw is made, are choices of appearance and not measurements. A wider range
makes a model more robust, and spends more of its capacity on what no barn shows. Colours are BGR, from 0 to 255, and
angles are in radians unless their names say otherwise.
"""
