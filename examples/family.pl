% The family of Abraham, from Genesis.
parent(abraham, isaac).    parent(sarah, isaac).
parent(abraham, ishmael).  parent(hagar, ishmael).
parent(isaac, esau).       parent(rebekah, esau).
parent(isaac, jacob).      parent(rebekah, jacob).
parent(jacob, joseph).     parent(rachel, joseph).

% A fact that we are less sure of.
0.7 :: parent(ishmael, kedar).

grandparent(X, Z) :- parent(X, Y), parent(Y, Z).
sibling(X, Y)     :- parent(P, X), parent(P, Y), X \= Y.
ancestor(X, Y)    :- parent(X, Y).
ancestor(X, Z)    :- parent(X, Y), ancestor(Y, Z).
founder(X)        :- parent(X, _), \+ parent(_, X).
