"""The boosting libraries' settings: their names and aliases, and those that we must refuse."""

import inspect
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from foldboard.features.errors import InputError
from foldboard.features.task import Task
from foldboard.models.contract import Settings
from foldboard.models.settings import require, require_positive

# Settings that a library silently ignores, unless another setting has one of some values.
Needs = dict[str, tuple[str, tuple[object, ...]]]

BY_POSITION = "the model's features are made in each fold, and are not the table's columns"
FROM_TABLE = "foldboard sets it from the table"
NO_EFFECT = "it has no effect on a model trained here"
CHANGES_LINK = "the scores would not be probabilities"


def _each(names: str, reason: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), reason)


def _refuse_idle(model: str, given: Settings, needs: Needs) -> None:
    """Raise `InputError` for a setting that the library ignores beside the others."""
    for names, (other, values) in needs.items():
        for name in names.split():
            if name in given and given.get(other) not in values:
                needed = " or ".join(f"{other}={value}" for value in values)
                raise InputError(f"{model}: {name} has no effect without {needed}")


LIGHTGBM_REFUSED = {
    **_each(
        """monotone_constraints monotone_constraints_method monotone_penalty feature_contri
        interaction_constraints max_bin_by_feature cegb_penalty_feature_lazy forcedbins_filename
        cegb_penalty_feature_coupled forcedsplits_filename""",
        BY_POSITION,
    ),
    **_each(
        """num_class categorical_feature data valid header label_column weight_column group_column
        ignore_column""",
        FROM_TABLE,
    ),
    **_each(
        """task config input_model output_model output_result convert_model convert_model_language
        snapshot_freq save_binary two_round precise_float_parser parser_config_file pre_partition
        refit_decay_rate saved_feature_importance_type importance_type metric_freq
        is_provide_training_metric start_iteration_predict num_iteration_predict predict_raw_score
        predict_leaf_index predict_contrib predict_disable_shape_check pred_early_stop
        pred_early_stop_freq pred_early_stop_margin tree_learner top_k num_machines machines
        machine_list_filename local_listen_port time_out eval_at label_gain bagging_by_query
        objective_seed lambdarank_norm lambdarank_truncation_level
        lambdarank_position_bias_regularization""",
        NO_EFFECT,
    ),
    "sigmoid": CHANGES_LINK,
}
LIGHTGBM_NEEDS: Needs = {
    "drop_rate max_drop skip_drop uniform_drop xgboost_dart_mode drop_seed": (
        "boosting",
        ("dart",),
    ),
    "is_unbalance scale_pos_weight pos_bagging_fraction neg_bagging_fraction": (
        "objective",
        ("binary",),
    ),
    "alpha": ("objective", ("huber", "quantile")),
    "fair_c": ("objective", ("fair",)),
    "tweedie_variance_power": ("objective", ("tweedie",)),
    "poisson_max_delta_step": ("objective", ("poisson",)),
    "linear_lambda": ("linear_tree", (True,)),
    "extra_seed": ("extra_trees", (True,)),
    "num_grad_quant_bins quant_train_renew_leaf stochastic_rounding": (
        "use_quantized_grad",
        (True,),
    ),
}


@cache
def lightgbm_names() -> dict[str, str]:
    """The main name of every setting and alias, as LightGBM itself lists them."""
    from lightgbm.basic import _ConfigAliases

    ours = {"num_iterations": "rounds", "early_stopping_round": "early_stopping_rounds"}
    aliases = _ConfigAliases._get_all_param_aliases()
    names = {alias: ours.get(main, main) for main in aliases for alias in aliases[main]}
    return names | {"branches": "branches"}


def check_lightgbm(given: Settings, objective: str) -> None:
    """Raise `InputError` for settings that LightGBM would take without a word."""
    branches, boosting = given.get("branches", False), given.get("boosting", "gbdt")
    require("lightgbm", "branches", branches, isinstance(branches, bool), "True or False")
    is_boosted = boosting not in ("rf", "random_forest")
    require("lightgbm", "boosting", boosting, is_boosted, "gbdt or dart (or use the model forest)")
    _refuse_idle("lightgbm", {**given, "objective": objective}, LIGHTGBM_NEEDS)


XGBOOST_REFUSED = {
    **_each("monotone_constraints interaction_constraints feature_weights", BY_POSITION),
    **_each("num_class num_feature num_target feature_types missing", FROM_TABLE),
    **_each("importance_type callbacks validate_parameters process_type refresh_leaf", NO_EFFECT),
}
# XGBoost lists its aliases as settings of their own, and does not say which belong together.
XGBOOST_ALIASES = {
    "eta": "learning_rate",
    "min_split_loss": "gamma",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "n_jobs": "nthread",
    "random_state": "seed",
    "n_estimators": "rounds",
    "num_boost_round": "rounds",
    "num_round": "rounds",
    "num_trees": "rounds",
}
# Listed only by a booster that has the objective or method that they belong to.
XGBOOST_OPTIONAL = """huber_slope quantile_alpha tweedie_variance_power rate_drop skip_drop one_drop
    sample_type normalize_type""".split()  # noqa: SIM905


@cache
def xgboost_names() -> dict[str, str]:
    """The main name of every setting of a booster's configuration and of `XGBClassifier`."""
    import xgboost as xgb

    table = xgb.DMatrix(np.eye(2), label=[0, 1], nthread=1)
    configuration = json.loads(xgb.train({"nthread": 1}, table, 1).save_config())
    names = [*_parameters(configuration), *xgb.XGBClassifier().get_params(), *XGBOOST_OPTIONAL]
    return {name: name for name in names} | XGBOOST_ALIASES


def _parameters(section: dict[str, Any]) -> Iterator[str]:
    for name, content in section.items():
        if isinstance(content, dict):
            yield from content if name.endswith("_param") else _parameters(content)


def check_xgboost(given: Settings, task: Task) -> None:
    """Raise `InputError` for settings that XGBoost would take without a word."""
    if "base_score" in given and not task.has_classes:
        raise InputError(f"xgboost cannot honour base_score: {FROM_TABLE}")
    require_positive("xgboost", "subsample", given.get("subsample", 1))
    enabled = given.get("enable_categorical", True)
    require("xgboost", "enable_categorical", enabled, enabled is True, "True")


CATBOOST_REFUSED = {
    **_each(
        """monotone_constraints feature_weights ignored_features per_float_feature_quantization
        per_feature_ctr first_feature_use_penalties per_object_feature_penalties input_borders
        penalties_coefficient fixed_binary_splits""",
        BY_POSITION,
    ),
    **_each(
        """cat_features text_features embedding_features classes_count class_names target_border
        eval_fraction""",
        FROM_TABLE,
    ),
    **_each(
        """custom_metric name metadata callback tokenizers dictionaries feature_calcers
        text_processing devices device_config gpu_ram_part pinned_memory_size""",
        NO_EFFECT,
    ),
    **_each(
        """train_dir allow_writing_files output_borders save_snapshot snapshot_file
        snapshot_interval""",
        "a fit writes no files",
    ),
    **_each("od_type od_pval use_best_model", "early_stopping_rounds sets when to stop"),
}


@cache
def catboost_names() -> dict[str, str]:
    """The main name of every setting of `CatBoostClassifier`, as CatBoost itself renames it."""
    from catboost import CatBoostClassifier
    from catboost.core import _process_synonyms_groups

    ours = {
        "iterations": "rounds",
        "od_wait": "early_stopping_rounds",
        "random_seed": "seed",
        "loss_function": "objective",
        "n_jobs": "thread_count",
    }
    names = dict(ours)
    for name in inspect.signature(CatBoostClassifier).parameters:
        renamed = {name: 1}
        _process_synonyms_groups(renamed)
        (main,) = renamed
        names[name] = ours.get(main, main)
    return names


def check_catboost(given: Settings) -> None:
    """Raise `InputError` for settings that CatBoost would take without a word."""
    needs: Needs = {"min_data_in_leaf": ("grow_policy", ("Depthwise", "Lossguide"))}
    _refuse_idle("catboost", given, needs)
