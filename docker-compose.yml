# docs/deployment.md has the commands.
name: eigendigits

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-image: &image
  <<: *confined
  build: .
  init: true

x-server: &server
  <<: *image
  restart: unless-stopped
  # The service drains for 30 seconds at most.
  stop_grace_period: 35s
  environment:
    - EIGENDIGITS_MODEL
    - EIGENDIGITS_API_KEYS
    - EIGENDIGITS_CORS_ORIGINS
    - EIGENDIGITS_NEIGHBOR_PICTURES
    - EIGENDIGITS_CORRECTIONS # set it to /corrections
    - EIGENDIGITS_FORMS=/forms
  volumes:
    - models:/models
    - corrections:/corrections
    - kernels:/cache
    - ${FORMS:-forms}:/forms:ro

services:
  service:
    <<: *server
    ports: ["${LISTEN:-127.0.0.1}:8000:8000", "${LISTEN:-127.0.0.1}:8001:8001"]

  trainer:
    <<: *image
    profiles: [train]
    command: [--help]
    healthcheck: { disable: true }
    volumes: ["models:/models", "kernels:/cache", "corrections:/corrections", "data:/data"]

  replica:
    <<: *server
    profiles: [replicas]
    deploy: { replicas: "${REPLICAS:-2}" }

  nginx:
    <<: *confined
    profiles: [replicas]
    image: nginx:stable-alpine
    user: nginx
    entrypoint: [nginx, -p, /tmp, -c, /etc/nginx/nginx.conf, -e, stderr]
    restart: unless-stopped
    stop_signal: SIGQUIT
    stop_grace_period: 35s
    # nginx looks the replicas up once, so it starts again whenever they are replaced.
    depends_on:
      replica: { condition: service_healthy, restart: true }
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["${LISTEN:-127.0.0.1}:8080:8080"]

volumes:
  models:
  kernels:
  corrections:
  data:
  forms:
