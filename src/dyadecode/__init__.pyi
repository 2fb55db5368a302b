from .analyses.compare import compare as compare
from .analyses.confound import confound as confound
from .analyses.h1 import h1 as h1
from .analyses.h2 import h2 as h2
from .analyses.h3 import h3 as h3
from .analyses.importance import importance as importance
from .analyses.power import power as power
from .analyses.reproduce import reproduce as reproduce
from .analyses.searchlight import searchlight as searchlight
from .analyses.synchrony import synchrony as synchrony
from .analyses.timecourse import timecourse as timecourse
from .datasets.download import fetch as fetch
from .datasets.simulation import simulate as simulate
from .eeg.features import window_features as window_features
from .eeg.preprocessing import preprocess as preprocess
from .evaluate.result import Result as Result
from .fmri.outputs import write_maps as write_maps
from .models.tpls.estimator import TPLSClassifier as TPLSClassifier
from .pipeline.init import init as init
from .pipeline.table import features as features
from .runtime.errors import DesignError as DesignError
from .runtime.errors import InputError as InputError
from .workflow.check import check as check
from .workflow.freeze import freeze as freeze
from .workflow.run import run as run
from .workflow.run import write_report as write_report

__version__: str
