"""Clean one person's continuous EEG."""

from dyadecode.eeg.preprocessing.cleaning import Record, clean, preprocess
from dyadecode.eeg.preprocessing.planning import Plan, plan

__all__ = ["Plan", "Record", "clean", "plan", "preprocess"]
