"""The public logs: their files, what is known about them, and the split for held-out scores."""

import functools
from pathlib import Path

import numpy as np
from pdfalearn import Sample, read

LOGS = {
    "hdfs": "hdfs_train",
    "helpdesk": "helpdesk.xes.gz",
    "sepsis": "sepsis.xes.gz",
    "bpic2012": "bpic2012.xes.gz",
    "finch": "finch.txt",
    "msnbc": "msnbc.txt.gz",
}
# Every attribute that a log has, but its copies of the time and the case's id.
EVENT_ATTRIBUTES = {
    "helpdesk": "org:resource customer product responsible_section seriousness seriousness_2 "
    "service_level service_type support_section workgroup",
    "sepsis": "org:group Age CRP LacticAcid Leucocytes Diagnose DiagnosticArtAstrup DiagnosticIC "
    "DiagnosticBlood DiagnosticECG DiagnosticLacticAcid DiagnosticLiquor DiagnosticOther Hypoxie "
    "DiagnosticSputum DiagnosticUrinaryCulture DiagnosticUrinarySediment DiagnosticXthorax "
    "DisfuncOrg Hypotensie InfectionSuspected Infusion Oligurie SIRSCritHeartRate SIRSCritLeucos "
    "SIRSCritTachypnea SIRSCritTemperature SIRSCriteria2OrMore",
    "bpic2012": "org:resource",
    "road_fines": "org:resource amount article dismissal expense lastSent notificationType points "
    "paymentAmount totalPaymentAmount vehicleClass",
}
# The index of the first case after each known change, for the logs in drift/.
CHANGES = {
    "bose": (1200, 2400, 3600, 4800),
    "ostovar_frequency": (940, 1952),
    **{f"ceravolo_{name}": (500,) for name in ("RIO", "cb", "lp", "sw_noisy")},
}
# Each pattern says only where the message starts in a line of the raw log.
RAW_LOG_PATTERNS = {
    "Apache": "apache",
    "BGL": r"^(?:\S+ ){9}(?P<message>.*)",
    "HDFS": r"^(?:\S+ ){5}(?P<message>.*)",
    "Linux": "syslog",
    "OpenSSH": "syslog",
}


@functools.cache
def split(data: Path, name: str, marks: bool = False) -> tuple[Sample, Sample]:
    """The training and the test traces of a log: every fifth in file order is held out."""
    path = data / "logs" / LOGS[name]
    if name == "finch":
        sample = Sample([word[1:-1] for word in read(path, format="chars")])
    elif ".xes" in path.name:
        sample = read(path, order="file", durations=marks, unfinished=False)
    else:
        sample = read(path, format="lines")
    held = np.arange(len(sample)) % 5 == 4
    return sample[~held], sample[held]
