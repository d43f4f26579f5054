"""The two parts of a baseline's name. The command's help lists them without scikit-learn."""

FEATURES = ("counts", "tfidf", "char", "wordchar", "hashing", "vectors")
MODELS = ("logistic", "nb", "svm", "knn", "lightgbm")
