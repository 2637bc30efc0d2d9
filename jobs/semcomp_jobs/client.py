"""Ray's Jobs API, with its failures as sentences."""

import logging
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semcomp.errors import Unavailable, UserError
from semcomp_platform.runtime.head import SECONDS, unreachable

PATIENCE = 60
"""For how many seconds a job is still followed when its cluster does not answer."""

_DRAIN_SECONDS = 100
"""What a job that serves has between SIGTERM and SIGKILL. Ray would give it three, whatever requests it has in hand."""

_TIMEOUTS = (10, 120)
"""Seconds to connect and to answer; Ray's client would wait for ever."""
_SERVE = "/api/serve/applications/"
_OVER = ("succeeded", "failed", "stopped")


class JobClient:
    """The jobs of the cluster whose dashboard is at `address`. The token is found where Ray looks for it."""

    def __init__(self, address: str) -> None:
        self.address = address if "://" in address else f"http://{address}"
        if not self.address.startswith(("http://", "https://")):
            raise UserError(f"{address} is not a dashboard's address; give --address one such as http://HOST:8265.")
        if {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ) or (Path.home() / ".ray/auth_token").exists():
            os.environ.setdefault("RAY_AUTH_MODE", "token")
        # Ray would let these override the address that was asked for.
        for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
            os.environ.pop(name, None)
        import requests
        from ray.job_submission import JobSubmissionClient

        class Client(JobSubmissionClient):
            def _do_request(self, *arguments: Any, **options: Any) -> Any:
                return super()._do_request(*arguments, timeout=_TIMEOUTS, **options)

        for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with self._asking():
            # Any answer will do. Ray's client would ask for a token before it found that nothing is there.
            requests.get(f"{self.address.rstrip('/')}/api/version", timeout=2 * SECONDS)
            self.client = Client(self.address)

    @contextmanager
    def _asking(self, job: str | None = None) -> Iterator[None]:
        import requests
        from ray.exceptions import AuthenticationError

        if job is not None and not re.fullmatch(r"[\w-][\w.-]*", job):
            raise UserError(f"{job!r} is not a job's id; `semcomp job status` lists them.")
        try:
            yield
        except AuthenticationError:
            raise UserError(
                f"{self.address} wants its token; set it as RAY_AUTH_TOKEN, or in ~/.ray/auth_token."
            ) from None
        except (ConnectionError, requests.ConnectionError, requests.Timeout) as error:
            raise unreachable(f"Ray's dashboard at {self.address}", error) from None
        except (OSError, RuntimeError, KeyError) as error:
            if job and "code 404" in str(error):
                raise UserError(f"{self.address} has no job {job!r}; `semcomp job status` lists them.") from None
            cause = " ".join(str(error).split())[:200]
            raise Unavailable(f"Ray's dashboard at {self.address} did not serve ({cause}); check --address.") from None

    def submit(self, entrypoint: str, folder: Path, variables: dict[str, str], serves: bool = False) -> str:
        """`folder` becomes the job's current one, and is on the Python path of its workers."""
        from semcomp_serving.config import JOB

        job = f"semcomp-{uuid.uuid4().hex[:12]}"
        if serves:
            variables = {"RAY_JOB_STOP_WAIT_TIME_S": str(_DRAIN_SECONDS), JOB: job} | variables
        with self._asking():
            return self.client.submit_job(
                entrypoint=entrypoint,
                submission_id=job,
                runtime_env={"working_dir": str(folder), "env_vars": variables},
            )

    def status(self, job: str) -> dict[str, Any]:
        with self._asking(job):
            return _state(self.client.get_job_info(job))

    def all(self) -> list[dict[str, Any]]:
        with self._asking():
            found = [job for job in self.client.list_jobs() if job.submission_id]
        return [_state(job) for job in sorted(found, key=lambda job: job.start_time or 0)]

    def logs(self, job: str) -> str:
        with self._asking(job):
            return self.client.get_job_logs(job)

    def follow(self, job: str) -> Iterator[str]:
        """Each line of the log, as it comes, until the job is over."""
        seen, answered, over = 0, time.monotonic(), False
        while not over:
            try:
                ended = self.status(job)["status"] in _OVER
                *lines, rest = self.logs(job)[seen:].split("\n")
                over, answered = ended, time.monotonic()
                seen += sum(len(line) + 1 for line in lines)
                yield from [*lines, rest] if over and rest else lines
            except Unavailable:
                if time.monotonic() > answered + PATIENCE:
                    raise
            time.sleep(0 if over else 1)

    def stop(self, job: str) -> dict[str, Any]:
        """Also any application that it has left behind, as one that was killed does."""
        with self._asking(job):
            self.client.stop_job(job)
        deadline = time.monotonic() + _DRAIN_SECONDS + PATIENCE
        while (state := self.status(job))["status"] not in _OVER and time.monotonic() < deadline:
            time.sleep(0.5)
        if "serve" in state["command"].split():
            self.stop_serving(job)
        return state

    def stop_serving(self, job: str | None = None) -> bool:
        """Whether semcomp's application was there. With `job`, only one that it started counts."""
        from semcomp_serving.config import APPLICATION, JOB

        applications = self._serve("GET").json()["applications"]
        if not (found := applications.get(APPLICATION)):
            return False
        actors = (one["deployment_config"]["ray_actor_options"] for one in found["deployments"].values())
        if job and not any(actor.get("runtime_env", {}).get("env_vars", {}).get(JOB) == job for actor in actors):
            return False
        if len(applications) > 1:
            remedy = "to stop semcomp's alone, run `semcomp submit -- stop`"
            raise UserError(f"{self.address} serves other applications too; {remedy}.")
        self._serve("DELETE")
        return True

    def _serve(self, method: str) -> Any:
        with self._asking():
            (answer := self.client._do_request(method, _SERVE)).raise_for_status()
        return answer


def _state(job: Any) -> dict[str, Any]:
    # When the command itself fails, Ray's message only repeats the end of the log.
    cause = job.message if job.status.value == "FAILED" and job.driver_exit_code is None else ""
    state = {"id": job.submission_id, "status": job.status.value.lower(), "exit_code": job.driver_exit_code}
    return state | {"command": job.entrypoint, "cause": cause or ""}
