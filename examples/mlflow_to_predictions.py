"""Audit the models, log the best one to MLflow, and predict new rows with what was logged.

It needs ``pip install mlflow``, and keeps the runs in ``mlflow.db`` in the current folder.
"""

from importlib.metadata import version

import mlflow
from sklearn.datasets import load_breast_cancer

import mlaudit

cancer = load_breast_cancer(as_frame=True)
patients = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
known, new = patients[:-20], patients[-20:].drop(columns="diagnosis")

audit = mlaudit.audit_models(known, "diagnosis", positive="malignant", threshold="recall=0.95")
report = audit.save("cancer-report")

mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run(run_name=audit.verdict.best):
    mlflow.log_metrics(audit.metrics())
    mlflow.log_artifacts(report.parent, "audit")
    # The model carries its preprocessing and its threshold. MLflow's default format, skops, takes
    # only the classes that it has been told to trust.
    logged = mlflow.sklearn.log_model(
        audit.best_model(),
        name="model",
        serialization_format="cloudpickle",
        pip_requirements=[f"{name}=={version(name)}" for name in ("mlaudit", "scikit-learn")],
    )

# Later, in a service: MLflow's own interface takes a frame.
print(mlflow.pyfunc.load_model(logged.model_uri).predict(new))

# In a batch job: the model itself reads a file of any length.
new.to_csv("new_patients.csv", index=False)
print(mlflow.sklearn.load_model(logged.model_uri).predict_proba("new_patients.csv").round(3))
print(f"Report: {report}")
