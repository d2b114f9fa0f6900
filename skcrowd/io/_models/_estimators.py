"""The estimators of scikit-learn that a model file may hold with no further trust.

Each predicts through NumPy and SciPy, which check shapes and indices, or has its arrays
checked by `check_indices`. Those that hand fitted arrays to compiled code unchecked are
left out, such as kernel SVMs, k-means, NMF and radius neighbours.
"""

_BY_MODULE = {
    "calibration": "CalibratedClassifierCV",
    "compose": "ColumnTransformer TransformedTargetRegressor",
    "cross_decomposition": "CCA PLSCanonical PLSRegression PLSSVD",
    "decomposition": "FactorAnalysis FastICA IncrementalPCA KernelPCA PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "ensemble": """
        AdaBoostClassifier AdaBoostRegressor BaggingClassifier BaggingRegressor
        ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier
        GradientBoostingRegressor HistGradientBoostingClassifier
        HistGradientBoostingRegressor RandomForestClassifier RandomForestRegressor
        StackingClassifier StackingRegressor VotingClassifier VotingRegressor
    """,
    "feature_extraction": """
        CountVectorizer DictVectorizer FeatureHasher HashingVectorizer TfidfTransformer
        TfidfVectorizer
    """,
    "feature_selection": """
        GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe
        SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold
    """,
    "frozen": "FrozenEstimator",
    "gaussian_process": "GaussianProcessClassifier GaussianProcessRegressor",
    "impute": "KNNImputer MissingIndicator SimpleImputer",
    "isotonic": "IsotonicRegression",
    "kernel_approximation": "AdditiveChi2Sampler Nystroem RBFSampler SkewedChi2Sampler",
    "kernel_ridge": "KernelRidge",
    "linear_model": """
        ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor
        HuberRegressor Lars LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC
        LinearRegression LogisticRegression LogisticRegressionCV MultiTaskElasticNet
        MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
        OrthogonalMatchingPursuitCV PassiveAggressiveClassifier
        PassiveAggressiveRegressor Perceptron PoissonRegressor QuantileRegressor
        RANSACRegressor Ridge RidgeCV RidgeClassifier RidgeClassifierCV SGDClassifier
        SGDRegressor TheilSenRegressor TweedieRegressor
    """,
    "model_selection": """
        FixedThresholdClassifier GridSearchCV RandomizedSearchCV
        TunedThresholdClassifierCV
    """,
    "multiclass": "OneVsOneClassifier OneVsRestClassifier OutputCodeClassifier",
    "multioutput": """
        ClassifierChain MultiOutputClassifier MultiOutputRegressor RegressorChain
    """,
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "neural_network": "MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": """
        Binarizer FunctionTransformer KBinsDiscretizer KernelCenterer LabelBinarizer
        LabelEncoder MaxAbsScaler MinMaxScaler Normalizer OneHotEncoder OrdinalEncoder
        PolynomialFeatures PowerTransformer QuantileTransformer RobustScaler
        StandardScaler TargetEncoder
    """,
    "random_projection": "GaussianRandomProjection SparseRandomProjection",
    "svm": "LinearSVC LinearSVR",  # these predict as linear models do
    "tree": """
        DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier
        ExtraTreeRegressor
    """,
}


def is_listed(name: str) -> bool:
    """Tell whether a full name is that of one of these estimators."""
    package, _, rest = name.partition(".")
    listed = _BY_MODULE.get(rest.partition(".")[0], "").split()
    return package == "sklearn" and rest.rpartition(".")[2] in listed
