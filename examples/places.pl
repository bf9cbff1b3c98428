locatedin(X, Z) :- locatedin(X, Y), locatedin(Y, Z).
