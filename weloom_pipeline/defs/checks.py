"""The checks on a built archive."""

import dagster as dg

from weloom_pipeline.defs.build import Place, serving_store
from weloom_pipeline.stages import audits
from weloom_pipeline.store.record import opened

WARN, ERROR = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR
AUDITS: dict[audits.Audit, dg.AssetCheckSeverity] = {
    audits.files_accounted_for: WARN,
    audits.row_counts_reconcile: ERROR,
    audits.no_secret_indexed: ERROR,
    audits.owner_identified: WARN,
}


@dg.multi_asset_check(
    specs=[dg.AssetCheckSpec(audit.__name__, asset=serving_store, description=audit.__doc__) for audit in AUDITS],
    can_subset=True,
)
def archive_checks(context: dg.AssetCheckExecutionContext, workspace: Place):  # type: ignore[no-untyped-def]
    selected = {key.name for key in context.selected_asset_check_keys}
    with opened(workspace.settings.db_path, create=True) as db:
        for audit, severity in AUDITS.items():
            if audit.__name__ in selected:
                faults = audit(db, workspace.settings)
                metadata: dict[str, int | str] = {"faults": len(faults), "first faults": "\n".join(faults[:20])}
                yield dg.AssetCheckResult(
                    check_name=audit.__name__, passed=not faults, severity=severity, metadata=metadata
                )
