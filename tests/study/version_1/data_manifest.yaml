# As release 0.1 wrote and read them. These files never change: a new format gets a new folder.
format_version: 1
name: stored
table: features.parquet
synchronized: true
epoch: {tmin: 0.0, tmax: 1.0}
preprocess: {bandpass: [1, 45], notch: auto, ica: true, reference: average, resample: 250}
windows: {length: 0.5, overlap: 0.025}
features: [mean]
labels: {bluff: lie}
where: {condition: spontaneous}
adjust: [rt]
exclude:
- {dyad: '01', trial: 1, reason: a false start}
