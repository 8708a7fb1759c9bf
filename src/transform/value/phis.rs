//! What a new phi may carry.

use crate::transform::prelude::*;

impl Context<'_> {
    /// Refuses a type that no new phi may have. A phi of pointers needs variable pointers, whose
    /// further rules differ by device, so strict rules take plain data only.
    pub(super) fn may_join(self, ty: Type<'_>) -> Result<(), Refusal> {
        let fits = match ty.storage_class() {
            Some(StorageClass::StorageBuffer) => {
                self.has_capability(Capability::VariablePointersStorageBuffer)
            }
            Some(StorageClass::Workgroup) => self.has_capability(Capability::VariablePointers),
            _ => super::operands::holds_data(ty).is_ok(),
        };
        require(fits, "a phi cannot have this type")?;
        self.strictly(|| ty.is_plain(), "a phi of this type is not portable")
    }
}
