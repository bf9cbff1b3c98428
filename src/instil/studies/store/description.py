"""A study's saved settings, as the report shows them."""

from typing import Any


def describe(settings: dict[str, Any]) -> dict[str, str]:
    data, training = settings["data"], settings["training"]
    length = (
        f"{training['epochs']} epochs"
        if training["epochs"]
        else "weight decay and stopping chosen on held-out training rows"
    )
    split = "a new split for each" if settings["split"] == "fresh" else "all on one split"
    if settings.get("draws_halves"):
        split = "each on four fifths of the training rows and half of the test rows"
    test_rows = settings.get("test_rows", "a third of the rows are for testing")
    kind = f"{len(data['classes'])} classes of" if data["classes"] else "and the numeric target"
    columns = f"{len(data['columns'])} column{'s' * (len(data['columns']) > 1)}"
    layers = f"hidden layers of {'-'.join(map(str, training['hidden'])) or 'no'} units"
    return {
        "Data": f"{data['rows']:,} rows, {columns}, {kind} {data['target'] or 'y'}",
        "Repeats": f"{settings['repeats']}, {split}; {test_rows}",
        "Training rows": f"{data['training_rows']:,} in the average repeat, before any are dropped",
        "Network": f"{'your own' if training['network'] else layers}; KBANN builds its own",
        "Training": f"Adam at {training['learning_rate']:g}, batches of "
        f"{training['batch_size']}; {length}",
        "Logic": settings["logic"],
        "Preset and seed": f"{settings['preset']}, {settings['seed']}",
        "Versions": ", ".join(f"{name} {number}" for name, number in settings["versions"].items()),
    }
