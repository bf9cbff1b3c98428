% A decision list for yearly income in the 1994 US census.
% The tests are those of the robustness study by Rafanelli, Magnini, Agiollo, Ciatto and Omicini
% (2024), with each "less than" read as "at most", without which eleven rules never fire.
% They were extracted from this same data set, so they flatter any method that uses them.
:- ordered.

married ::- marital_status = "Married-civ-spouse".
manager ::- occupation = "Exec-managerial".
graduate :- education_numeric > 12.
over_35  :- age > 35.

income("<=50K") :- graduate, \+ married, \+ capital_gain.
income(">50K")  :- graduate, \+ married, capital_gain.
income(">50K")  :- graduate, married, hours_per_week > 31.
income("<=50K") :- \+ graduate, \+ capital_gain, \+ manager.
income("<=50K") :- \+ graduate, \+ capital_gain, manager, \+ married.
income("<=50K") :- \+ graduate, \+ capital_gain, manager, married, \+ over_35.
income("<=50K") :- \+ graduate, capital_gain, married, education_numeric =< 7.
income("<=50K") :- \+ graduate, capital_gain, \+ married, education_numeric =< 10.
income(">50K")  :- \+ graduate, capital_gain, \+ married, education_numeric > 10.
income(">50K")  :- \+ graduate, capital_gain, education_numeric > 7, hours_per_week > 33.
income("<=50K") :- graduate, hours_per_week =< 31, \+ capital_gain.
income(">50K")  :- graduate, hours_per_week =< 31, capital_gain.
income("<=50K") :- \+ capital_gain, manager, over_35, education_numeric =< 7.
income("<=50K") :- \+ capital_gain, manager, over_35, hours_per_week =< 34.
income(">50K")  :- \+ capital_gain, manager, over_35, hours_per_week > 34.
income(">50K")  :- hours_per_week =< 33, \+ over_35.
income("<=50K") :- over_35.
