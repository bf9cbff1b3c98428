% A decision list over cytology scores from 1 to 10 (bare_nuclei is 0 where it was not recorded).
% The tests are those of the robustness study by Rafanelli, Magnini, Agiollo, Ciatto and Omicini
% (2024), with each "less than" read as "at most", without which seven rules never fire.
% They were extracted from this same data set, so they flatter any method that uses them.
:- ordered.

uneven_size     :- uniformity_cell_size > 3.
very_uneven     :- uniformity_cell_size > 4.
some_bare       :- bare_nuclei > 0.
dense_chromatin :- bland_chromatin > 4.
adhesive        :- marginal_adhesion > 1.

benign    :- \+ uneven_size, normal_nucleoli > 2, bare_nuclei =< 1.
malignant :- \+ uneven_size, normal_nucleoli > 2, bare_nuclei > 1.
benign    :- uneven_size, \+ some_bare.
malignant :- uneven_size, some_bare, dense_chromatin.
malignant :- uneven_size, some_bare, \+ dense_chromatin, \+ very_uneven, normal_nucleoli =< 1.
benign    :- uneven_size, some_bare, \+ dense_chromatin, \+ very_uneven, normal_nucleoli > 1.
malignant :- very_uneven, some_bare, \+ dense_chromatin, adhesive.
malignant :- very_uneven, some_bare, \+ dense_chromatin, \+ adhesive, normal_nucleoli =< 3.
benign    :- very_uneven, some_bare, \+ dense_chromatin, \+ adhesive, normal_nucleoli > 3.
benign    :- normal_nucleoli =< 2, bare_nuclei =< 4.
malignant :- bare_nuclei > 4, single_epithelial_cell_size =< 1.
benign    :- single_epithelial_cell_size > 1.
