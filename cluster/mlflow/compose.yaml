# An MLflow server with logins, on PostgreSQL. It stores the artifacts too.
name: sdsp-mlflow

services:
  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which stays closed while the first start sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 60s

  mlflow:
    build: .
    restart: unless-stopped
    init: true
    depends_on:
      postgres: {condition: service_healthy}
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --backend-store-uri=postgresql+psycopg2:///mlflow
      - --serve-artifacts
    environment:
      # libpq reads these itself, so no URI, and so no log or command line, holds the password.
      PGHOST: postgres
      PGUSER: mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_AUTH_ADMIN_PASSWORD:?set it to 12 characters or more}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_FLASK_SERVER_SECRET_KEY:?set it to a random string}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow/auth.ini
      MLFLOW_ARTIFACTS_DESTINATION: /artifacts
      MLFLOW_HOST: 0.0.0.0  # inside the container; `ports` decides who reaches it
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      # Passed on if set. A server that is reached by a DNS name needs both.
      MLFLOW_SERVER_ALLOWED_HOSTS:
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:
    ports: ["${MLFLOW_PUBLISH:-127.0.0.1:5000}:5000"]
    volumes: [artifacts:/artifacts]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 10s
      start_period: 120s

volumes:
  database:
  artifacts:
