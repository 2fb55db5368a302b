"""The works that a report's methods may cite, by the form in which the text cites them."""

REFERENCES = {
    "Ablin et al., 2018": "Ablin P, Cardoso J-F, Gramfort A (2018). Faster independent component "
    "analysis by preconditioning with Hessian approximations. IEEE Transactions on Signal "
    "Processing 66(15), 4040–4049. doi:10.1109/TSP.2018.2844203",
    "Gramfort et al., 2013": "Gramfort A, et al. (2013). MEG and EEG data analysis with "
    "MNE-Python. Frontiers in Neuroscience 7, 267. doi:10.3389/fnins.2013.00267",
    "Gu & Dao, 2023": "Gu A, Dao T (2023). Mamba: linear-time sequence modeling with selective "
    "state spaces. arXiv:2312.00752",
    "Haufe et al., 2014": "Haufe S, et al. (2014). On the interpretation of weight vectors of "
    "linear models in multivariate neuroimaging. NeuroImage 87, 96–110. "
    "doi:10.1016/j.neuroimage.2013.10.067",
    "Lee et al., 2022": "Lee S, Bradlow ET, Kable JW (2022). Fast construction of interpretable "
    "whole-brain decoders. Cell Reports Methods, 100227. doi:10.1016/j.crmeth.2022.100227",
    "Lee et al., 2024": "Lee S, Niu R, Zhu L, Kayser AS, Hsu M (2024). Distinguishing deception "
    "from its confounds by improving the validity of fMRI-based neural prediction. PNAS 121(50), "
    "e2412881121. doi:10.1073/pnas.2412881121",
    "Nichols & Holmes, 2002": "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for "
    "functional neuroimaging: a primer with examples. Human Brain Mapping 15(1), 1–25. "
    "doi:10.1002/hbm.1058",
    "Phipson & Smyth, 2010": "Phipson B, Smyth GK (2010). Permutation p-values should never be "
    "zero: calculating exact p-values when permutations are randomly drawn. Statistical "
    "Applications in Genetics and Molecular Biology 9(1), 39. doi:10.2202/1544-6115.1585",
    "Richman & Moorman, 2000": "Richman JS, Moorman JR (2000). Physiological time-series analysis "
    "using approximate entropy and sample entropy. American Journal of Physiology: Heart and "
    "Circulatory Physiology 278(6), H2039–H2049. doi:10.1152/ajpheart.2000.278.6.H2039",
    "Smith & Nichols, 2009": "Smith SM, Nichols TE (2009). Threshold-free cluster enhancement: "
    "addressing problems of smoothing, threshold dependence and localisation in cluster "
    "inference. NeuroImage 44(1), 83–98. doi:10.1016/j.neuroimage.2008.03.061",
}
