"""The training stage's commands. Each imports its heavy libraries when it runs."""

from typer import Typer

from training.annotation import cli as annotation
from training.classifier.cli import classifier, import_baseline
from training.demo.cli import demo
from training.distillation.cli import distill
from training.evaluation import cli as evaluation
from training.labeler.cli import labeler
from training.segmenter import cli as segmenter
from training.study import cli as study

train = Typer(no_args_is_help=True, help="Train a model. Repeat a command to resume its run.")
train.command()(labeler)
train.command()(classifier)
train.add_typer(segmenter.app)

app = Typer()
app.add_typer(train, name="train")
app.command()(distill)
app.add_typer(evaluation.app)
app.add_typer(study.app)
app.add_typer(annotation.app)
app.command("import")(import_baseline)
app.command()(demo)
