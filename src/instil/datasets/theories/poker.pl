% The hands of five-card poker. Ranks run from 1, the ace, to 13, the king.

% Of the ten ways to pick two cards, how many give equal ranks?
matches(N) ::- N is (rank1 = rank2) + (rank1 = rank3) + (rank1 = rank4) + (rank1 = rank5)
                  + (rank2 = rank3) + (rank2 = rank4) + (rank2 = rank5)
                  + (rank3 = rank4) + (rank3 = rank5) + (rank4 = rank5).

one_suit ::- suit1 = suit2, suit2 = suit3, suit3 = suit4, suit4 = suit5.

% Five different ranks that include the ace sum to 47 only with 10, 11, 12 and 13.
ace_high ::- matches(0), min(rank1, rank2, rank3, rank4, rank5) = 1,
             rank1 + rank2 + rank3 + rank4 + rank5 = 47.
in_a_row ::- matches(0),
             max(rank1, rank2, rank3, rank4, rank5) - min(rank1, rank2, rank3, rank4, rank5) = 4.

nothing         ::- matches(0), \+ one_suit, \+ in_a_row, \+ ace_high.
one_pair        ::- matches(1).
two_pairs       ::- matches(2).
three_of_a_kind ::- matches(3).
straight        ::- (in_a_row ; ace_high), \+ one_suit.
flush           ::- one_suit, \+ in_a_row, \+ ace_high.
full_house      ::- matches(4).
four_of_a_kind  ::- matches(6).
straight_flush  ::- one_suit, in_a_row.
royal_flush     ::- one_suit, ace_high.
