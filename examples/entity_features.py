"""A graph of made-up products helps to predict returns, even for products never sold before."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import instil

random = np.random.default_rng(0)
shelves, makers = random.integers(12, size=300), random.integers(10, size=300)
triples = [(f"shelf{shelf}", "part_of", f"department{shelf % 3}") for shelf in range(12)]
for product, (shelf, maker) in enumerate(zip(shelves, makers, strict=True)):
    triples += [(f"product{product}", "part_of", f"shelf{shelf}")]
    triples += [(f"product{product}", "made_by", f"maker{maker}")]

# Returns follow the department, the maker and the discount. The table has only the last.
sold, discount = random.integers(300, size=1200), random.normal(size=1200)
risk = 2 * (shelves[sold] % 3 == 0) + 2 * (makers[sold] < 3) + 0.5 * discount
X = pd.DataFrame({"product": [f"product{product}" for product in sold], "discount": discount})
y = risk + random.normal(scale=0.5, size=1200) > 1

embedding = instil.embed(triples, rules="part_of(X, Z) :- part_of(X, Y), part_of(Y, Z).")
one_hot = OneHotEncoder(handle_unknown="ignore")
encoders = {
    "one-hot": make_column_transformer((one_hot, ["product"]), remainder="passthrough"),
    "graph": instil.EntityFeatures(embedding, "product"),
}
accuracies = {}
for name, encoder in encoders.items():
    model = make_pipeline(encoder, LogisticRegression(max_iter=1000))
    accuracies[name] = cross_val_score(model, X, y, groups=sold, cv=GroupKFold()).mean()
    print(f"Accuracy on new products, with {name} features: {accuracies[name]:.1%}")
