"""Gene functions of yeast: a network alone, and the same network through `ConstraintLayer`.

`python reproduction/yeast.py FOLDER` reads genes.csv and hierarchy.csv. The data is from DeRisi et
al. (1997), Clare (2003) and Vens et al. (2008), with the FunCat classes of at least 50 genes.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

import instil

# These, the dropout and the decay were the best of four settings for both arms, on validation rows.
SEEDS, EPOCHS, BATCH = 5, 40, 64


def main(folder: Path) -> None:
    genes, hierarchy = (pd.read_csv(folder / name) for name in ("genes.csv", "hierarchy.csv"))
    names = [name for name in genes if name.startswith("label_")]
    features = genes.drop(columns=[*names, "split"])
    known = features[genes["split"] == "train"]
    x = torch.tensor(
        ((features - known.mean()) / known.std().replace(0, 1)).clip(-5, 5).to_numpy()
    ).float()
    y = torch.tensor(genes[names].astype(str).isin(["1", "yes", "True"]).to_numpy()).float()
    train, valid, test = (
        torch.tensor((genes["split"] == s).to_numpy()) for s in ("train", "valid", "test")
    )
    rules = " ".join(f":- {child}, \\+ {parent}." for child, parent in hierarchy.to_numpy())
    layer = instil.ConstraintLayer(instil.Program.parse(rules), names)
    children, parents = ([*map(names.index, hierarchy[side])] for side in ("child", "parent"))

    def alone(logits: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").sum(
            1
        )

    def at_base_rates(marginals: Callable[[Tensor], Tensor]) -> Tensor:
        """The last layer's bias, so that each arm starts from the labels' shares."""
        bias = torch.full((len(names),), -2.0, requires_grad=True)
        optimiser, wanted = torch.optim.Adam([bias], 0.2), y[train].mean(0).logit()
        for _ in range(300):
            optimiser.zero_grad()
            (marginals(bias).logit(1e-6) - wanted).square().sum().backward()
            optimiser.step()
        return bias.detach()

    def likely(logits: Tensor) -> Tensor:
        return logits > 0

    arms = {"alone": (alone, torch.sigmoid, likely), "layer": (layer.loss, layer, layer.likeliest)}
    rows = []
    for seed in range(SEEDS):
        for arm, (loss, marginals, labelling) in arms.items():
            torch.manual_seed(seed)
            network = nn.Sequential(
                nn.Linear(x.shape[1], 256), nn.ReLU(), nn.Dropout(0.7), nn.Linear(256, len(names))
            )
            network[-1].bias.data = at_base_rates(marginals)
            groups = [
                {"params": [network[0].weight, network[-1].weight], "weight_decay": 1.0},
                {"params": [network[0].bias, network[-1].bias], "weight_decay": 0.0},
            ]
            optimiser, least, logits = torch.optim.AdamW(groups, 0.002), torch.inf, x
            for _ in range(EPOCHS):
                network.train()
                for batch in torch.randperm(int(train.sum())).split(BATCH):
                    optimiser.zero_grad()
                    loss(network(x[train][batch]), y[train][batch]).mean().backward()
                    optimiser.step()
                # Each arm stops where its own loss on the validation rows is least.
                with torch.no_grad():
                    if (held_out := loss(network.eval()(x[valid]), y[valid]).mean()) < least:
                        least, logits = held_out, network(x[test])
            chances, labels = marginals(logits), labelling(logits)
            rows.append(
                {
                    "arm": arm,
                    "micro AP": average_precision_score(y[test], chances, average="micro"),
                    "macro AP": average_precision_score(y[test], chances, average="macro"),
                    "rows with a child likelier": int(
                        (chances[:, children] > chances[:, parents]).any(1).sum()
                    ),
                    "labellings broken": int(
                        (labels[:, children] > labels[:, parents]).any(1).sum()
                    ),
                }
            )
    print(pd.DataFrame(rows).groupby("arm").agg(["mean", "std"]).round(4).T)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(Path(sys.argv[1]))
