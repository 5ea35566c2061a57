from frugal_core.api import traces
from frugal_core.backends.model import Model
from frugal_core.backends.money import ModelPrices
from frugal_core.backends.protocol import Sampling
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, announce_download, print_json
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import tell


@with_flags
def check(*, json: Json = False, prices: ModelPrices, model: Model, sampling: Sampling) -> None:
    """Test, with a few tokens, whether a model can be resampled."""
    announce_download(model)
    result = traces.check(model, sampling=sampling, prices=prices)
    if json:
        tests = [finding._asdict() for finding in result.findings]
        print_json({"model": result.model, "ok": result.ok, "tests": tests, "warnings": result.warnings})
    else:
        for finding in result.findings:
            if finding.passed:
                print(finding.words)
    for warning in result.warnings:
        tell(f"Warning: {warning}")
    if not result.ok:
        raise FrugalError(str(result))
    if not json:
        print(result)
