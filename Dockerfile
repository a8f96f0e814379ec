FROM node:22-bookworm-slim AS node

FROM python:3.12-slim-bookworm AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s /usr/local/lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.12-slim-bookworm
# `cpu` leaves out several GB of CUDA libraries. PyTorch's default build has them.
ARG DEVICE=cpu
COPY constraints.txt /constraints.txt
RUN if [ "$DEVICE" = cpu ]; then \
      pip install --no-cache-dir --no-deps --constraint /constraints.txt torch torchvision \
        --index-url https://download.pytorch.org/whl/cpu; \
    fi
RUN --mount=from=build,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /constraints.txt "$(echo /wheel/*.whl)[s3]"
RUN useradd --create-home --uid 10001 maskloop && install -d -m 700 -o maskloop /data /backups
USER maskloop
ENV MASKLOOP_HOME=/data HF_HOME=/data/hub TORCH_HOME=/data/torch MASKLOOP_HOST=0.0.0.0 MASKLOOP_PORT=8000
EXPOSE 8000
CMD ["maskloop", "serve"]
