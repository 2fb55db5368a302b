# The two-person card-game EEG dataset, as a study. See docs/cardgame.md.
#   dyadecode fetch .        downloads the files marked as needed (1.5 GB)
#   dyadecode reproduce .    repeats the published analysis
#   dyadecode run .          runs dyadecode's own
name: cardgame
dataset:
  name: cardgame
  root: data/cardgame
  source: https://api.figshare.com/v2/articles/24760827/versions/3
  version: "3"
  licence: CC BY 4.0
  citation: >-
    Chen, Y., Fazli, S. & Wallraven, C. (2024). An EEG Dataset of Neural Signatures in a
    Competitive Two-Player Game Encouraging Deceptive Behavior. Scientific Data 11.
    doi:10.1038/s41597-024-03234-y
  # Sizes and checksums that are not given here come from the source.
  files:
    - name: Preprocessed.zip
      size: 1453534919
      md5: ca696df2146ba54bd25f28e2ec065c98
      needed: true
    - name: behavioral log and trigger timestamp.zip
    - name: Participant information and risk taking tendency.xlsx
    - name: Raw.zip
      needed: false
    - name: OneDCNN.zip
      needed: false
    - name: readme.txt
      needed: false
  options:
    route: preprocessed  # the authors' cleaned epochs; raw cleans Raw.zip with dyadecode

# On instructed trials the cue's colour gives the label away. `reproduce` uses all trials.
where:
  condition: spontaneous

# For the raw route, as the authors did: one file mislabels PO4, and Oz had poor contact.
channels:
  rename: {POz: PO4}
  types: {EOGv1: eog}
  drop: [Oz]
