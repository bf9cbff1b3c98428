"""FANN (after Bader, d'Avila Garcez and Hitzler, 2005): T_P of a program, by fibred networks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from instil.errors import InstilError, look_up
from instil.relational.annotations import is_uncertain
from instil.relational.fibred import Fibred
from instil.relational.ground_terms import depth_of, signature, sort_key
from instil.relational.grounding import Stated
from instil.relational.preparation import ground_program
from instil.relational.program import LIMIT, Program
from instil.relational.schedule import Schedule

MOST_ATOMS = 26
"""A float64 has 53 bits, and each atom takes two."""


class FANN(nn.Module):
    """A fibred network that computes the immediate consequence operator of a logic program.

    An interpretation, which is a set of true atoms, is encoded as one number: the sum of 4^(-level)
    over its atoms. The network maps that to the number of the atoms that follow in one step, after
    Bader, d'Avila Garcez and Hitzler (2005). A float64 holds 26 atoms, so it suits small programs.
    It has nothing to train, and needs the ``relational`` extra.

    Parameters
    ----------
    program : Program
        A program with at most 26 ground atoms, and no truth value below 1. No ground atom may
        depend on its own negation.
    depth : int or None, default=None
        How deeply terms such as ``s(s(0))`` may nest. None means 10, or the depth of the deepest
        term written if that is more.

    Attributes
    ----------
    levels : dict of str to int
        The level of each ground atom, from 1 up. Atoms are ordered by the depth of their terms, and
        then by their predicate's first rule.

    See Also
    --------
    Program.compile : A differentiable module for larger or uncertain programs.

    Examples
    --------
    >>> from instil import FANN, Program
    >>> fann = FANN(Program.parse("rain.  wet :- rain.  slippery :- wet."))
    >>> fann.levels
    {'rain': 1, 'wet': 2, 'slippery': 3}
    >>> fann.decode(fann(fann.encode(["rain"])))
    ['rain', 'wet']
    >>> fann.decode(fann.fixed_point())
    ['rain', 'wet', 'slippery']
    """

    def __init__(self, program: Program, *, depth: int | None = None) -> None:
        super().__init__()
        if not isinstance(program, Program):
            raise InstilError(
                "FANN takes a program: use Program.parse(text) or Program.read(path)."
            )
        if any(map(is_uncertain, program.clauses)):
            raise InstilError(
                "FANN's atoms are true or false. For values between 0 and 1, use Program.compile."
            )
        stated = [Stated(clause, program.source) for clause in program.clauses]
        grounding = ground_program(stated, depth, LIMIT, keeps_rules=True)
        grounding.check_is_fuzzy()
        if len(atoms := grounding.atoms) > MOST_ATOMS:
            raise InstilError(
                f"The program has {len(atoms):,} ground atoms, and FANN can encode at most "
                f"{MOST_ATOMS}. Lower the depth, or use Program.compile."
            )
        Schedule(grounding, (), {})  # Refuses a program that is not stratified.
        names = list(dict.fromkeys(signature(c.head)[0] for c in program.clauses if c.head))

        def rank(number: int) -> tuple:
            name, *arguments = atoms[number]
            order = names.index(name) if name in names else len(names)
            return max(map(depth_of, arguments), default=0), order, sort_key(tuple(arguments))

        levels = {number: level for level, number in enumerate(sorted(atoms, key=rank), start=1)}
        self.levels = {grounding.text(number): level for number, level in levels.items()}
        instances = defaultdict(list)
        for head, bodies in grounding.bodies.items():
            for body in bodies:
                clause = tuple(each for each in body if each in grounding.markers)
                literals = [each for each in body if each not in clause]
                signs = tuple(each > 0 for each in literals)
                instances[clause, signs].append([levels[abs(each)] for each in (head, *literals)])
        self.clauses = nn.ModuleList(_Clause(key[1], rows) for key, rows in instances.items())

    def forward(self, interpretation: Tensor | float) -> Tensor:
        """Apply the program's facts and rules once.

        Parameters
        ----------
        interpretation : float or Tensor
            One interpretation as `encode` gives it, or a float64 tensor of them in any shape.

        Returns
        -------
        Tensor
            The encoded consequences of each interpretation, as float64 in the same shape.
        """
        value = torch.as_tensor(interpretation, dtype=torch.float64)
        derived = value.new_zeros(value.numel(), len(self.levels) + 1)
        # An atom that two rules derive counts once.
        for clause in self.clauses:
            shares, heads = clause(value.flatten())
            derived.scatter_reduce_(1, heads.expand_as(shares), shares, "amax")
        return derived.sum(1).view_as(value)

    def fixed_point(self) -> float:
        """Apply the program repeatedly, from the empty interpretation, until nothing changes.

        If the program has no cycles, the result is its model.

        Returns
        -------
        float
            The encoded fixed point, whose atoms `decode` lists.

        Raises
        ------
        InstilError
            If the iteration oscillates, and so never settles.
        """
        seen, value = set(), 0.0
        while value not in seen:
            seen.add(last := value)
            value = self(value).item()
        if value != last:
            raise InstilError(
                "Applying this program's rules repeatedly oscillates, and reaches no fixed point. "
                "Use Program.compile."
            )
        return value

    def encode(self, atoms: Iterable[str]) -> float:
        """Encode a set of true atoms as one number.

        Parameters
        ----------
        atoms : str or iterable of str
            The atoms that are true, spelt as in `levels`.

        Returns
        -------
        float
            The sum of 4^(-level) over the atoms.

        Raises
        ------
        InstilError
            If an atom is not in `levels`.
        """
        atoms = [atoms] if isinstance(atoms, str) else atoms
        return float(sum(4.0 ** -look_up("atom", atom, self.levels) for atom in set(atoms)))

    def decode(self, value: Tensor | float) -> list[str]:
        """List the atoms that are true in an encoded interpretation.

        Parameters
        ----------
        value : float or Tensor
            One number, from `encode`, `fixed_point` or a call of the network.

        Returns
        -------
        list of str
            The true atoms, in the order of their levels.
        """
        return [atom for atom, level in self.levels.items() if int(float(value) * 4**level) % 4]


class _Clause(nn.Module):
    """A counter runs over the clause's ground instances, and sets each literal's weight."""

    heads: Tensor

    def __init__(self, signs: Sequence[bool], instances: Sequence[Sequence[int]]) -> None:
        super().__init__()
        heads, *literals = torch.tensor(instances).T
        self.signs = signs
        self.register_buffer("heads", heads)
        self.filters = nn.ModuleList(map(_shift, literals))
        self.conclusion = _shift(-heads)

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        counter = torch.arange(len(self.heads)).to(values)
        x = torch.cartesian_prod(values, counter)
        fires = torch.ones_like(x[:, :1])
        for sign, shift in zip(self.signs, self.filters, strict=True):
            fires = fires * ((shift(x).floor() % 4 > 0) == sign)
        shares = self.conclusion(torch.cat([fires, x[:, 1:]], dim=1))
        return shares.view(len(values), len(counter)), self.heads


def _shift(levels: Tensor) -> Fibred:
    """Maps (value, n) to value·4^levels[n]."""
    value = nn.utils.skip_init(nn.Linear, 2, 1, bias=False, dtype=torch.float64)
    value.weight = nn.Parameter(torch.tensor([[1.0, 0.0]]).double(), requires_grad=False)
    return Fibred(_Counted(levels), value, fibring=lambda level, weight: weight * 4.0**level)


class _Counted(nn.Module):
    levels: Tensor

    def __init__(self, levels: Tensor) -> None:
        super().__init__()
        self.register_buffer("levels", levels.double())

    def forward(self, x: Tensor) -> Tensor:
        return self.levels[x[:, 1].long()]
