# Any image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/eigendigits
WORKDIR /source
COPY . .
RUN /opt/eigendigits/bin/pip install --no-cache-dir --only-binary :all: -c constraints.txt '.[grpc,ocr]'
RUN /opt/eigendigits/bin/python -m eigendigits.cli.bake /opt/eigendigits/kernels

FROM ${BASE}
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --user-group --no-create-home --no-log-init eigendigits \
    && install -d -o eigendigits -g eigendigits /models /corrections /data /cache
COPY --from=build /opt/eigendigits /opt/eigendigits
# Kernels that are not baked, such as the trainer's, are compiled into /cache if it is writable.
ENV PATH=/opt/eigendigits/bin:$PATH \
    EIGENDIGITS_MODELS=/models \
    EIGENDIGITS_KERNELS=/opt/eigendigits/kernels \
    NUMBA_CACHE_DIR=/cache
USER 10001:10001
WORKDIR /
EXPOSE 8000 8001
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["eigendigits"]
CMD ["serve", "--host", "0.0.0.0", "--grpc-port", "8001"]
