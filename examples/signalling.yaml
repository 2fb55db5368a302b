# The signalling games of Lee, Niu, Zhu, Kayser and Hsu (2024). Copy this file to
# STUDY/data_manifest.yaml and follow docs/fmri.md. Paths are relative to the manifest.
name: signalling
modality: fmri
dataset:
  name: signalling
  root: ds005128
  licence: CC0
  citation: >-
    Lee S, Niu R, Zhu L, Kayser AS, Hsu M. Deception Signaling Task. OpenNeuro.
    doi:10.18112/openneuro.ds005128.v1.0.0
fmri:
  fmriprep: ds005128/derivatives/fmriprep
  space: MNI152NLin2009cAsym
  # atlas: atlas.nii.gz    # names the searchlight's clusters
