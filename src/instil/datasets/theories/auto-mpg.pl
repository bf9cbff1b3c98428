% Fuel used per mile is about proportional to a car's weight, in pounds, and cars of the 1980s
% use less. The constants were rounded from a fit to all 398 rows.
mpg(Y) :- model_year < 80, Y is 60000 / weight.
mpg(Y) :- model_year >= 80, Y is 76000 / weight.

% No prediction is below 5, and none for eight cylinders is above 30.
:- mpg(Y), Y < 5.
:- mpg(Y), Y > 30, cylinders = 8.
