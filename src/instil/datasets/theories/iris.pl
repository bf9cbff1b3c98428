% Petal size, in centimetres. The thresholds were chosen with all 150 rows in view.
small_petal :- petal_length < 2.5.
big_petal   :- petal_width > 1.7 ; petal_length > 5.

setosa     :- small_petal.
virginica  :- big_petal.
versicolor :- \+ small_petal, \+ big_petal.
