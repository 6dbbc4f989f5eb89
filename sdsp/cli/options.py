"""The arguments and options that commands share."""

from typing import Annotated

from typer import Argument, Option

Spec = Annotated[
    str,
    Argument(metavar="SPEC", help="A YAML file, or a preset such as movielens, kuairand or demo."),
]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="KEY=VALUE", help="Such as model.backbone=ple.", show_default=False),
]
Out = Annotated[str, Option(metavar="DIR", help="The folder for the results, or a bucket's URL.")]
Folder = Annotated[
    str, Argument(metavar="DIR", help="The --out folder of a sweep, an oracle or a training.")
]
WhichPlan = Annotated[
    str | None, Option(metavar="NAME", help="One of the folder's plans; by default the latest.")
]
NewPlan = Annotated[str, Option(metavar="NAME", help="This search's name in DIR.")]
Address = Annotated[
    str | None, Option(metavar="HOST:PORT", help="The Ray cluster that this machine is a node of.")
]
TrackingUri = Annotated[
    str | None,
    Option(metavar="URI", help="MLflow's store; by default $MLFLOW_TRACKING_URI or DIR/mlflow.db."),
]
WinnerOf = Annotated[
    str | None, Option(metavar="DIR", help="Train with the settings of this sweep's winner.")
]
WinnerPlan = Annotated[
    str | None, Option(metavar="NAME", help="Which sweep there; by default the latest.")
]
DataSpec = Annotated[
    str | None,
    Option(
        "--spec",
        metavar="SPEC",
        help="The data and settings to reproduce on; by default movielens or msdcr-douban.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object to standard output.")]
