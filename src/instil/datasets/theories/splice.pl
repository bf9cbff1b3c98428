% Splice junctions in primate DNA. The biology is that of the domain theory which
% G. Towell, M. Noordewier and J. Shavlik published with the data.
:- sequence(dna, -30).

% An exon ends at the donor consensus, unless a stop codon comes just before.
stop_before ::- @-3 'TAA' ; @-3 'TAG' ; @-3 'TGA'.
stop_before ::- @-4 'TAA' ; @-4 'TAG' ; @-4 'TGA'.
stop_before ::- @-5 'TAA' ; @-5 'TAG' ; @-5 'TGA'.

class('EI') :- @-3 'MAGGTRAGT', \+ stop_before.

% An exon starts at the acceptor consensus, after a tract of pyrimidines,
% unless a stop codon follows at once.
stop_after ::- @1 'TAA' ; @1 'TAG' ; @1 'TGA'.
stop_after ::- @2 'TAA' ; @2 'TAG' ; @2 'TGA'.
stop_after ::- @3 'TAA' ; @3 'TAG' ; @3 'TGA'.

pyrimidine_tract :- 6 of (@-15 'YYYYYYYYYY').

class('IE') :- pyrimidine_tract, @-3 'YAGG', \+ stop_after.

class('N') :- \+ class('EI'), \+ class('IE').
