% For patients.csv, whose rows are made up. This is no medical advice.
:- increases(age, stroke).
:- increases(pressure, stroke).
:- levels(smoking, [never, former, current]).
:- increases(smoking, stroke).
:- ignore(postcode).

0.15 :: stroke :- age >= 65.

points = 2 * (age >= 75) + (pressure > 150) + diabetes + (smoking >= former).
stroke :- points >= 4.
stroke :- contains(note, "chest pain") and age >= 65.
