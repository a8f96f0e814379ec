"""Reference scores from TrackEval, converted to Maskloop's metric names."""

import trackeval

_RATIO_NAMES = {"MOTP": "MOTP", "sMOTSA": "sMOTA", "MOTSA": "MOTA", "MOTSP": "MOTP", "MOTA": "MOTA"}
_COUNT_NAMES = {
    "TP": "CLR_TP",
    "FP": "CLR_FP",
    "FN": "CLR_FN",
    "IDS": "IDSW",
    "MT": "MT",
    "PT": "PT",
    "ML": "ML",
    "Frag": "Frag",
}
_OUTPUT_OPTIONS = ("PRINT_RESULTS", "PRINT_CONFIG", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES")


def compute_trackeval_scores(truth_directory, results_directory, sequence_lengths=None, **options):
    """Return the combined scores by class name for two directories of MOTS text files."""
    return compute_trackeval_report("KittiMOTS", truth_directory, results_directory, sequence_lengths, **options)[
        "combined"
    ]


def compute_trackeval_report(dataset_name, truth_directory, results_directory, sequence_lengths=None, **options):
    """Return the scores of TrackEval's dataset class `dataset_name`, in the structure of Maskloop's report.

    Unless `options` override the layout, each directory holds one `SEQ.txt` file for each sequence.
    """
    config = {
        "GT_FOLDER": str(truth_directory),
        "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
        "TRACKERS_FOLDER": str(results_directory.parent),
        "TRACKERS_TO_EVAL": [results_directory.name],
        "TRACKER_SUB_FOLDER": "",
        "SEQ_INFO": sequence_lengths,
        "SKIP_SPLIT_FOL": True,
        "PRINT_CONFIG": False,
    }
    dataset = getattr(trackeval.datasets, dataset_name)(config | options)
    evaluator = trackeval.Evaluator(dict.fromkeys(_OUTPUT_OPTIONS, False) | {"LOG_ON_ERROR": None})
    metric_config, metrics = {"PRINT_CONFIG": False}, trackeval.metrics
    raw_scores, _ = evaluator.evaluate(
        [dataset], [metrics.CLEAR(metric_config), metrics.HOTA(), metrics.Identity(metric_config)]
    )
    ratio_names = ("MOTA", "MOTP") if "Box" in dataset_name else ("sMOTSA", "MOTSA", "MOTSP")
    sequences = {
        sequence: {name: _convert_scores(class_scores, ratio_names) for name, class_scores in classes.items()}
        for sequence, classes in raw_scores[dataset.get_name()][results_directory.name].items()
    }
    return {"combined": sequences.pop("COMBINED_SEQ"), "sequences": sequences}


def _convert_scores(raw_scores, ratio_names):
    hota_names = ("HOTA", "DetA", "AssA", "DetRe", "DetPr", "AssRe", "AssPr", "LocA")
    return (
        {name: 100 * raw_scores["CLEAR"][_RATIO_NAMES[name]] for name in ratio_names}
        | {name: 100 * raw_scores["HOTA"][name].mean() for name in hota_names}
        | {name: 100 * raw_scores["Identity"][name] for name in ("IDF1", "IDR", "IDP")}
        | {name: raw_scores["CLEAR"][trackeval_name] for name, trackeval_name in _COUNT_NAMES.items()}
    )
