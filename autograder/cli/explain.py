"""`autograder explain`: runs any script, and diagnoses it."""

import argparse
import sys

from autograder.cli.common import (
    Commands,
    add_json_option,
    add_script_arguments,
    pass_on,
    positive,
    write_json,
)

_USAGE = "%(prog)s [-h] [--steps N] [--json PATH] SCRIPT.py [-- ARGS]"


def register(commands: Commands) -> None:
    summary = "run a script, and find the cause of its autograd faults"
    parser = commands.add_parser("explain", help=summary, description=summary, usage=_USAGE)
    add_script_arguments(parser)
    parser.add_argument("--steps", type=positive, metavar="N", help="stop after N iterations of the loop")
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from autograder.measuring.script import as_main, compile_script

    code = compile_script(arguments.script)

    from autograder.diagnosing.rules import findings_of
    from autograder.measuring.tracing.tracer import Tracer
    from autograder.showing.findings import findings_text, remarks

    tracer = Tracer(sys._getframe(), arguments.steps)
    ending: BaseException | None = None
    try:
        with as_main(arguments.script, arguments.arguments) as namespace, tracer:
            exec(code, namespace)
    except BaseException as error:
        ending = error
    status = pass_on(ending)
    findings = findings_of(tracer.trace)
    # The report goes to stderr, so that stdout is the script's own.
    sys.stdout.flush()
    print(
        "", "\n\n".join([*remarks(tracer.trace, ending), findings_text(findings)]), sep="\n", file=sys.stderr
    )
    write_json(arguments.json, {"findings": [finding.as_json() for finding in findings]})
    return 1 if findings else status
