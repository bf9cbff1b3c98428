% Cell nuclei in a fine-needle sample. "Worst" is the mean of the three largest values.
% Each threshold is the midpoint between the benign and the malignant median over all 569 rows,
% rounded to two figures. These rules are an illustration, not a clinical guideline.
large   :- worst_radius > 17.
dented  :- worst_concave_points > 0.13.
mottled :- worst_texture > 26.

malignant :- 2 of (large, dented, mottled).
benign    :- \+ large, \+ dented.
