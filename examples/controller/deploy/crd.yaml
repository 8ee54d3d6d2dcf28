apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.example.keelson.dev
spec:
  group: example.keelson.dev
  scope: Namespaced
  names: {kind: Bundle, listKind: BundleList, plural: bundles, singular: bundle}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Healthy, type: string, jsonPath: '.status.conditions[?(@.type=="Healthy")].status'}
        - {name: Run, type: integer, jsonPath: .status.run}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A set of manifests to keep deployed, as the release of the same name.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63}
            spec:
              type: object
              required: [serviceAccountName, sources]
              properties:
                serviceAccountName:
                  description: The account, in this namespace, that reads the sources, applies the objects and keeps the record.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                sources:
                  description: The ConfigMaps and Secrets, in this namespace, that hold the manifests as YAML or JSON.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    required: [kind, name]
                    properties:
                      kind: {type: string, enum: [ConfigMap, Secret]}
                      name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                      key: {type: string, maxLength: 253, description: The one key to read. By default every key is read.}
                ignoreDifferences:
                  description: Ignore rules, in the form of Argo CD's. Doubtful ones are listed in status.warnings.
                  type: array
                  maxItems: 256
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                prune: {type: boolean, description: Delete the objects that the manifests no longer hold.}
                adopt: {type: boolean, description: Take over objects that exist already.}
                skipHooks: {type: boolean, description: 'Run no hooks, not even on deletion.'}
                suspend: {type: boolean, description: Take no step until this is unset or the Bundle is deleted.}
                keepOnDeletion: {type: boolean, description: Leave the objects in place when the Bundle is deleted.}
                requestID: {type: string, maxLength: 253, description: Change this to retry a run that failed.}
                intervalSeconds:
                  description: How often to look for changes that no watch reports.
                  type: integer
                  default: 600
                  minimum: 1
                  maximum: 2592000
                timeoutSeconds:
                  description: The deadline of each hook, wave and deletion. By default 300, 300 and 120.
                  type: integer
                  minimum: 1
                  maximum: 2592000
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                observedSources:
                  description: What the last step read, as Kind/name@resourceVersion.
                  type: array
                  items: {type: string}
                run: {type: integer, format: int32, description: The number of the latest run.}
                operation: {type: string, description: 'That of the latest run: install, upgrade or delete.'}
                warnings: {type: array, items: {type: string}}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ['True', 'False', Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
