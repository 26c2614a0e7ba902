"""Choose the number of atoms and the sparsity by cross-validating a whole pipeline."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from deepdict import MiniBatchDictionaryLearning

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, stratify=y, random_state=0)

learner = MiniBatchDictionaryLearning(
    max_iter=10, positive_code=True, transform_algorithm="lasso_lars", random_state=0
)
pipeline = Pipeline([("codes", learner), ("classes", RidgeClassifier())])
alphas, sizes = [0.1, 0.3, 1.0], [32, 64, 128, 256]
search = GridSearchCV(pipeline, {"codes__alpha": alphas, "codes__n_components": sizes}, cv=3)
accuracy = search.fit(X_train, y_train).score(X_test, y_test)

figure, panel = plt.subplots(figsize=(6, 4), layout="constrained")
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), len(sizes))
for alpha, row in zip(alphas, scores, strict=True):
    panel.plot(sizes, row, marker="o", label=f"alpha = {alpha}")
panel.set(xlabel="Atoms", ylabel="Cross-validated accuracy", xticks=sizes)
panel.set_title(f"The best setting gets {accuracy:.1%} of the test digits right")
panel.legend()
figure.savefig("pipeline.png")
