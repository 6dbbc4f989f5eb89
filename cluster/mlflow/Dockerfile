FROM python:3.11-slim-bookworm

# The same MLflow as in constraints.txt.
RUN pip install --no-cache-dir "mlflow[auth]==3.19.0" psycopg2-binary==2.9.13 \
    && useradd --create-home --uid 1000 mlflow \
    && install --directory --owner mlflow /artifacts
COPY auth.ini /etc/mlflow/auth.ini
USER 1000
WORKDIR /home/mlflow
