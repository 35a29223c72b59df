//! Weft's own functions on arrays, as DataFusion expressions.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use arrow::{
    array::{ArrayRef, new_null_array},
    datatypes::DataType,
};
use datafusion::{
    common::{DFSchema, ScalarValue},
    error::Result,
    logical_expr::{
        ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
    },
};
use weft_formats::types::type_of;
use weft_model::{Diagnostic, Type};

use crate::{explain, rejects::isolate, values};

type Compute = dyn Fn(&[ArrayRef]) -> Result<ArrayRef, Diagnostic> + Send + Sync;

/// Kernels are equal when their names and results are, so a name must spell out all that its function depends on.
pub struct Kernel {
    name: String,
    returns: DataType,
    signature: Signature,
    compute: Box<Compute>,
}

/// An expression with its type.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub data_type: DataType,
}

impl Typed {
    pub fn new(expr: Expr, fields: &DFSchema) -> Result<Self> {
        Ok(Self { data_type: expr.get_type(fields)?, expr })
    }

    pub fn kind(&self) -> Type {
        type_of(&self.data_type)
    }

    pub fn literal_text(&self) -> Option<&str> {
        self.expr.as_literal()?.try_as_str()?
    }

    pub fn call<const N: usize>(
        name: impl Into<String>,
        operands: [Self; N],
        returns: DataType,
        compute: impl Fn(&[ArrayRef]) -> Result<ArrayRef, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        let signature = Signature::any(N, Volatility::Immutable);
        let kernel = Kernel { name: name.into(), returns: returns.clone(), signature, compute: Box::new(compute) };
        Self { expr: ScalarUDF::from(kernel).call(operands.map(|operand| operand.expr).into()), data_type: returns }
    }

    /// The same value in a type that holds it.
    pub fn conform(self, to: &DataType) -> Self {
        if self.data_type == *to {
            return self;
        }
        let target = to.clone();
        Self::call(format!("as {to}"), [self], to.clone(), move |operands| values::conform(&operands[0], &target))
    }

    /// An exact cast. A literal that does not fit is refused at once, not on each row.
    pub fn cast(self, to: &DataType, date_format: Option<&str>) -> Result<Self> {
        if self.data_type == *to {
            return Ok(self);
        }
        let sample =
            self.expr.as_literal().map_or_else(|| Ok(new_null_array(&self.data_type, 1)), ScalarValue::to_array)?;
        let converted = values::cast(&sample, to, date_format).map_err(explain::carry)?;
        if self.expr.as_literal().is_some() {
            let literal = Expr::Literal(ScalarValue::try_from_array(&converted, 0)?, None);
            return Ok(Self { expr: literal, data_type: to.clone() });
        }
        let (target, format) = (to.clone(), date_format.map(String::from));
        let name = format!("{FALLIBLE}cast to {to} {date_format:?}");
        Ok(Self::call(name, [self], to.clone(), move |operands| values::cast(&operands[0], &target, format.as_deref())))
    }

    /// A cast that gives null where an exact one would fail.
    pub fn try_cast(self, to: &DataType) -> Self {
        let target = to.clone();
        Self::call(format!("try to cast to {to}"), [self], to.clone(), move |operands| {
            let cast =
                |rows: std::ops::Range<usize>| values::cast(&operands[0].slice(rows.start, rows.len()), &target, None);
            let parts =
                isolate(operands[0].len(), cast).map(|(_, part)| part.unwrap_or_else(|_| new_null_array(&target, 1)));
            let parts: Vec<ArrayRef> = parts.collect();
            arrow::compute::concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(explain::arrow)
        })
    }
}

/// Starts the name of a kernel against whose failure users write guards, as in `n <> 0 AND total / n > 1`.
pub const FALLIBLE: &str = "checked ";

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = call.args.iter().all(|operand| matches!(operand, ColumnarValue::Scalar(_)));
        let computed = (self.compute)(&ColumnarValue::values_to_arrays(&call.args)?).map_err(explain::carry)?;
        Ok(if is_constant { ScalarValue::try_from_array(&computed, 0)?.into() } else { Arc::clone(&computed).into() })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.returns) == (&other.name, &other.returns)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
