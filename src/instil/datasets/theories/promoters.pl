% Promoters in E. coli. The biology is that of the domain theory which M. Noordewier, G. Towell
% and J. Shavlik published with the data. No row matches it exactly.
:- sequence(dna, -50).

promoter :- contact, conformation.

% RNA polymerase touches the DNA about 35 and about 10 bases upstream of the gene.
contact :- upstream_35, upstream_10.

upstream_35 :- @-37 'CTTGAC'.
upstream_35 :- @-36 'TTG', @-32 'CA'.
upstream_35 :- @-36 'TTGACA'.
upstream_35 :- @-36 'TTGAC'.

upstream_10 :- @-14 'TATAAT'.
upstream_10 :- @-13 'TA', @-10 'A', @-8 'T'.
upstream_10 :- @-13 'TATAAT'.
upstream_10 :- @-12 'TA', @-7 'T'.

% The helix must twist so that both places face the same way.
conformation :- @-47 'CAA', @-43 'TT', @-40 'AC', @-22 'G', @-18 'T', @-16 'C', @-8 'GCGCC', @-2 'CC'.
conformation :- @-45 'AA', @-41 'A'.
conformation :- @-49 'A', @-44 'T', @-27 'T', @-22 'A', @-18 'T', @-16 'TG', @-1 'A'.
conformation :- @-45 'A', @-41 'A', @-28 'TT', @-23 'T', @-21 'AA', @-17 'T', @-15 'T', @-4 'T'.
