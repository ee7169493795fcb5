# An offline Hearsay: the weights are inside, and it runs as a user who can write only the state folder.
# docs/deployment.md shows how to build and run it.
ARG BASE=docker.io/library/python:3.14-slim

FROM $BASE AS build
COPY . /source
RUN python3 -m venv /opt/hearsay \
    && /opt/hearsay/bin/pip install --no-cache-dir /source \
    && /opt/hearsay/bin/hearsay weights --weights /opt/hearsay/weights

FROM $BASE
COPY --from=build /opt/hearsay /opt/hearsay
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /state hearsay \
    && install -d -o hearsay -g hearsay -m 2770 /state \
    && install -d /inbox /etc/hearsay \
    && printf '%s\n' 'inboxes: [/inbox]' 'state_dir: /state' 'weights_dir: /opt/hearsay/weights' \
        > /etc/hearsay/config.yaml
ENV PATH=/opt/hearsay/bin:$PATH HF_HUB_OFFLINE=1 LANG=C.UTF-8
USER 10001:10001
VOLUME /state
ENTRYPOINT ["hearsay"]
CMD ["daemon"]
