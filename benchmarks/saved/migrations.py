"""Everything that opens the files of earlier releases. Nothing else knows their formats.

Files are migrated as they are read, and never changed. Old content is plain JSON here, since
its types no longer exist.
"""

import io
import json
import re
import zipfile
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.saved.manifest import Manifest, SavedMember
from foldboard.features import writeup
from foldboard.features.kinds import AnyFormat, Category, Date, Letters, Number, YesNo
from foldboard.features.matrix import BOTH, LEFT, RIGHT
from foldboard.features.rows import Columns, EncoderName
from foldboard.models.contract import Files
from foldboard.models.nets import fitted, layers

Json = dict[str, Any]

FIRST_YEAR = 1969  # of the century that formats 1 and 2 put a two-digit year in


# Result files: format 1 was binary and scored by AUC.


def upgrade_result(saved: Json) -> Json:
    """A result file of any format, as today's."""
    if saved["format"] != 1:
        return saved
    data, settings = saved["data"], saved["settings"]
    upgraded = saved | {
        "task": "binary",
        "metric": "auc",
        "metric_title": "AUC",
        "higher_is_better": True,
        "data": data
        | {
            "classes": [f"not {data['positive']}", data["positive"]],
            "class_rows": [data["rows"] - data["positives"], data["positives"]],
        },
        "settings": settings | {"in_time_order": "time order" in settings["split"]},
    }
    if "comparisons" in saved:
        upgraded["rows"] = [_upgrade_board_row(row) for row in saved["rows"]]
        upgraded["comparisons"] = [_upgrade_verdict(each) for each in saved["comparisons"]]
    if "ladder" in saved:
        upgraded["rows"] = [_upgrade_verdict(row) for row in saved["rows"]]
        upgraded["ladder"] = [step | {"score": step["auc"]} for step in saved["ladder"]]
    return upgraded


def _upgrade_board_row(row: Json) -> Json:
    name = row["name"]
    upgraded = row | {
        "model": name.split("(")[0] + ("+pseudo" if name.endswith(")+pseudo") else ""),
        "score": row["auc"],
        "fold_scores": row["fold_aucs"],
        "vs_best": row["vs_best"] and _upgrade_verdict(row["vs_best"]),
    }
    if "weights" in row:
        upgraded["blend"] = "weighted" if name == "ensemble" else "rank"
    if not row.get("history"):
        upgraded.pop("history", None)
    return upgraded


def _upgrade_verdict(gap: Json) -> Json:
    return gap | {"verdict": "unclear"} if gap["verdict"].startswith("no detectable") else gap


# Saved models: formats 1 and 2 differ only in how categories are spelt.


def upgrade_manifest(saved: Json) -> Json:
    """A manifest of any format, as today's."""
    if saved["format"] not in (1, 2):
        return saved
    schema, labels = saved["schema"], saved["schema"]["labels"]
    function = None
    if schema["function"]:
        added = _upgrade_schema(schema["added"], saved["format"])
        fillers = dict.fromkeys(schema["added"])
        function = {
            "code": schema["function"],
            "added": added,
            "fillers": fillers,
            "takes": "as read",
        }
    id_header, header = schema["header"]
    return {
        "name": saved["name"],
        "data": None,
        "target": {
            "name": schema["target"],
            "task": {"task": "binary"},
            "classes": [labels["negative"] or "the rest", labels["positive"]],
            "pooled": labels["negative"] is None,
        },
        "id_column": schema["id"],
        "schema": _upgrade_schema(schema["kinds"], saved["format"]),
        "full_schema": None,
        "function": function,
        "members": [_upgrade_member(member, saved) for member in saved["members"]],
        "averages": "margins" if saved["scale"] == "logit" else "predictions",
        "decision": {},
        "layout": {"id_header": id_header, "header": header, "labels": saved["labels"]},
        "versions": saved["versions"],
    }


def _upgrade_member(member: Json, saved: Json) -> Json:
    model = member["model"]
    within_batch: Json = {"scores": [], "ranks": []}
    published = saved["preset"] == "writeup"
    ranks_seeds = published and saved["scale"] != "logit"
    settings = model["settings"]
    if published and model["adapter"] in ("mlp", "two-branch"):
        settings = settings | {"published": True}
    return {
        "name": member["name"],
        "weight": member["weight"],
        "adapter": model["adapter"],
        "code": model["code"] and _upgrade_plug_in(model["code"]),
        "fits": [
            fit | {"settings": settings, "ranked": within_batch if ranks_seeds else None}
            for fit in member["fits"]
        ],
        "ranked": within_batch if saved["scale"] == "rank" else None,
    }


def _upgrade_plug_in(code: Json) -> Json:
    """Its pickles know its main file by a second name, plugin_NAME."""
    source = code["sources"].get(f"{code['module']}.py")
    alias = {} if source is None else {f"plugin_{code['module']}.py": source}
    return code | {"sources": code["sources"] | alias}


def _upgrade_schema(kinds: dict[str, str], manifest_format: int) -> Json:
    # A year beside a month's name went through dateutil, whose century is centred on today.
    by_name = date.today().year - 50
    formats: dict[str, AnyFormat] = {
        "number": Number("."),
        "number-comma": Number(","),
        "yes/no": YesNo(),
        "date": Date(None, FIRST_YEAR, by_name, utc=True),
        "date-dmy": Date("dmy", FIRST_YEAR, by_name, utc=True),
        "date-mdy": Date("mdy", FIRST_YEAR, by_name, utc=True),
        "letters": Letters(),
        "category": Category(unicode_form=None if manifest_format == 1 else "NFC"),
    }
    return msgspec.to_builtins(Schema({name: formats[kind] for name, kind in kinds.items()}))


def as_read(columns: Columns) -> pd.DataFrame:
    """The table that a feature function of formats 1 and 2 was given."""
    table = pd.DataFrame(columns)
    return table.astype(dict.fromkeys(table.select_dtypes("number"), np.float64))


def upgrade_fit(
    written_format: int, manifest: Manifest, member: SavedMember, files: Files
) -> Files:
    """One fit's files of any format, as today's."""
    if written_format not in (1, 2):
        return files
    encoders = manifest.schema.encoders
    if manifest.function and manifest.function.added:
        encoders = encoders | manifest.function.added.encoders
    recipe = _upgrade_recipe(msgspec.json.decode(files["features.json"]), encoders)
    files = files | {"features.json": msgspec.json.encode(recipe)}
    if member.code:
        files["plugin.json"] = msgspec.json.encode({"form": recipe["form"], "classes": [0, 1]})
    return _upgrade_net(files) if any(name.endswith(".keras") for name in files) else files


def _upgrade_recipe(saved: Json, encoders: dict[str, EncoderName]) -> Json:
    """A features.json of formats 1 and 2 as today's. `encoders` has the model's columns."""
    name, form, structure = saved["features"]["name"], saved["form"], saved["structure"]

    def branch(feature: str) -> int:
        if name == "writeup":
            return LEFT if feature in writeup.LEFT_BRANCH else RIGHT
        sides = (side for side, names in enumerate(structure["branches"]) if feature in names)
        return next(sides, BOTH)

    if name == "writeup":  # it split no other column, and ignored dates and letters
        upgraded = [{"encoder": "writeup"}] + [
            {"encoder": encoder, "column": column}
            for column, encoder in encoders.items()
            if column not in writeup.SOURCE_COLUMNS and encoder in ("number", "category")
        ]
    else:
        upgraded = [
            _upgrade_encoder(column, encoder, saved["unpacking"].get(column), name == "auto")
            for column, encoder in encoders.items()
        ]
    crossed = {category["column"] for category in saved["categories"] if category["rate_only"]}
    return {
        "form": form,
        "encoders": upgraded,
        "rules": structure["rules"],
        "crosses": [pair for pair in structure["crosses"] if " with ".join(pair) in crossed],
        "noise": saved["features"]["noise"],
        "numbers": [
            _upgrade_number(number, form) | {"branch": branch(number["column"])}
            for number in saved["numbers"]
        ],
        "categories": [
            _upgrade_category(category, form) | {"branch": branch(category["column"])}
            for category in saved["categories"]
        ],
    }


def _upgrade_encoder(column: str, encoder: EncoderName, plan: Any, counts: bool) -> Json:
    if encoder == "category":
        fields = {"separator": plan["separator"], "numeric": plan["numeric"]}
        return {"encoder": encoder, "column": column} | fields
    if encoder == "letters":
        return {
            "encoder": "counted letters" if counts else "letters",
            "column": column,
            "whole": plan["whole"],
            "width": len(plan["numeric"]),
            "ordered": any(plan["numeric"]),
        }
    return {"encoder": encoder, "column": column}


def _upgrade_number(number: Json, form: str) -> Json:
    return {
        "feature": number["column"],
        "dtype": "float64",  # the precision used to follow each batch's own dtype
        "centre": number["centre"],
        "scale": number["scale"] if form == "dense" else None,
        "bounded": number["bounded"],
        "flags_missing": number["flags_missing"],
        "bin_edges": number["knots"],
    }


def _upgrade_category(category: Json, form: str) -> Json:
    counts, positives = category["counts"], category["positives"]
    common = 0 if category["rate_only"] else sum(count >= 5 for count in counts[:32])
    has_rate = len(counts) > 8 or common < len(counts)
    if form == "frame" and not category["rate_only"]:
        common, has_rate = len(counts), False
    prior = (sum(positives) + 1) / (sum(counts) + 2)
    rate = {"suffix": " target rate", "sums": positives, "prior": prior, "is_rate": True}
    return {
        "feature": category["column"],
        "levels": category["levels"],
        "counts": counts,
        "common": common,
        "one_hot": form == "dense",
        "targets": [rate] if has_rate else [],
    }


# Nets: formats 1 and 2 had a Keras file a member.

# Keras files a layer's weights under its class's name in snake case.
KERAS_WEIGHT_GROUPS = {
    "Dense": "dense",
    "EinsumDense": "einsum_dense",
    "PReLU": "p_re_lu",
    "BatchNormalization": "batch_normalization",
}


class _KerasLayer(NamedTuple):
    kind: str
    config: Json
    reads: list[str]  # names of other layers
    arguments: list[Any]
    weights: list[np.ndarray]


def _upgrade_net(files: Files) -> Files:
    """The files with the members' Keras files replaced by one fitted net."""
    names = sorted(name for name in files if name.endswith(".keras"))
    members = [_translated(_keras_layers(files[name])) for name in names]
    stacked = zip(*(member.weights for member in members), strict=True)
    net = msgspec.structs.replace(
        members[0],
        weights=[b"".join(each) for each in stacked],
        inverse_temperatures=[member.inverse_temperatures[0] for member in members],
    )
    others = {name: content for name, content in files.items() if name not in names}
    return others | {fitted.FILE: msgspec.msgpack.encode(net)}


def _keras_layers(content: bytes) -> dict[str, _KerasLayer]:
    """A Keras file's layers by name, each after those that it reads."""
    import h5py

    archive, seen, found = zipfile.ZipFile(io.BytesIO(content)), Counter[str](), {}
    with h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as stored:
        for layer in json.loads(archive.read("config.json"))["config"]["layers"]:
            kind, calls, weights = layer["class_name"], layer["inbound_nodes"], []
            if group := KERAS_WEIGHT_GROUPS.get(kind):
                own = stored[f"layers/{group}{f'_{seen[kind]}' if seen[kind] else ''}/vars"]
                weights = [own[number][()] for number in sorted(own)]
                seen[kind] += 1
            reads = re.findall(r'"keras_history": \["([^"]+)"', json.dumps(calls))
            arguments = calls[0]["args"] if calls else []
            found[layer["name"]] = _KerasLayer(kind, layer["config"], reads, arguments, weights)
    return found


def _translated(old: dict[str, _KerasLayer]) -> fitted.FittedNet:
    """One member in today's layers."""
    whole = next(name for name, layer in old.items() if layer.kind == "InputLayer")
    width = old[whole].config["batch_shape"][1]
    inputs: dict[str, fitted.Input] = {}
    for name, layer in old.items():
        if layer.kind == "GetItem":  # the branches stood side by side
            cut = layer.arguments[1][1]["config"]
            start, stop = cut["start"] or 0, cut["stop"] or width
            inputs[name] = fitted.Input(stop - start, RIGHT if start else LEFT)
    inputs = inputs or {whole: fitted.Input(width)}

    net, weights, factor = layers.Builder(len(inputs)), [], 1.0
    values = {name: number for number, name in enumerate(inputs)}
    squared = {layer.reads[0] for layer in old.values() if layer.kind == "Square"}
    for name, layer in old.items():
        if name in values or name == whole:
            continue
        reads, own = [values[each] for each in layer.reads], layer.weights
        new: layers.Layer | None = None  # None passes its input on
        match layer.kind:
            case "Dense":
                kernel, bias = (*own, np.zeros(layer.config["units"]))[:2]
                if (source := old[layer.reads[0]]).kind == "EinsumDense":  # a block's mask
                    kernel = kernel * source.weights[0][:, None]
                # A smooth |x| was four operations after a linear layer, of which Square was first.
                activation: Any = "smooth_abs" if name in squared else layer.config["activation"]
                new, own = layers.Dense(len(bias), activation), [kernel, bias]
            case "PReLU":
                new = layers.PReLU()
            case "BatchNormalization":
                new = layers.BatchNormalisation()
            case "Concatenate":
                new = layers.Concatenate()
            case "Add" if len(reads) > 1:
                new = layers.Add()
            case "Rescaling":
                factor = layer.config["scale"]
        values[name] = net.add(new, *reads) if new else reads[0]
        weights += [each.astype("<f4").tobytes() for each in own] if new else []
    return fitted.FittedNet(tuple(inputs.values()), net.nodes, weights, [factor])
