"""The command line, as tests run it."""

import json

from typer.testing import CliRunner

from semcomp_jobs.cli import app


class Command:
    """The command line, run in this process so that it finds the shared Ray if that is running."""

    def __call__(self, *arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def json(self, *arguments):
        result = self(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments):
        """The one sentence with which a mistake ends."""
        result = self(*arguments)
        assert result.exit_code == 2, result.output
        assert "Traceback" not in result.stderr and not result.stdout
        return result.stderr.splitlines()[-1]
