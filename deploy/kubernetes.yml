# Checked against the Kubernetes schema; not yet run on a cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eigendigits
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: eigendigits
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # Links to the Service would be variables named EIGENDIGITS_…, like the settings.
      enableServiceLinks: false
      # The pause before stopping, a drain of 30 seconds at most, and a margin.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: service
          image: eigendigits:1.0.0 # as your registry names it
          ports:
            - { name: http, containerPort: 8000 }
            - { name: grpc, containerPort: 8001 }
          env:
            - { name: EIGENDIGITS_THREADS, value: "1" }
            - name: EIGENDIGITS_API_KEYS
              valueFrom:
                secretKeyRef: { name: eigendigits, key: api-keys, optional: true }
          resources:
            requests: { cpu: "1", memory: 1536Mi }
            # A warm worker and its memory budget, with room to spare.
            limits: { memory: 1536Mi }
          # A default model unlike the bundled ones compiles its kernels before the pod listens.
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until every node has heard that the pod is leaving.
            preStop:
              sleep: { seconds: 5 }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /models, readOnly: true }
            - { name: kernels, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      volumes:
        # Empty, it serves the bundled model. For your own, name a claim that all pods can read.
        - { name: models, emptyDir: {} }
        - { name: kernels, emptyDir: {} }
        - { name: tmp, emptyDir: { medium: Memory, sizeLimit: 64Mi } }
---
apiVersion: v1
kind: Service
metadata:
  name: eigendigits
spec:
  selector:
    app.kubernetes.io/name: eigendigits
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: eigendigits
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: eigendigits }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
